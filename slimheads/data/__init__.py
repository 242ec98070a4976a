"""From a user's files, or from drawn pictures, to records."""
