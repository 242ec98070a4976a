"""From a user's files, or from generated pictures, to records."""
