"""Classes of short texts."""
