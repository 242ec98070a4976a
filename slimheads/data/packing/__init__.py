"""Labelled examples -> a Task and its records, in honest splits."""
