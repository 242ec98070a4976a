"""The model, its objectives and networks, and the run folder that holds its checkpoints."""
