"""Frame -> lines -> characters -> string."""
