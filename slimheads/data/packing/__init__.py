"""Labelled examples -> a Task and its records, split into honest parts."""
