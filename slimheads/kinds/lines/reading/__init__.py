"""Frame -> lines -> string."""
