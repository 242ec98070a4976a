"""Plumbing that knows nothing of models: errors, safe files, locks, signals and processes."""
