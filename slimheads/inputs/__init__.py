"""File, array or text -> what the network takes. Training and prediction both come through here."""
