"""Each network is a module of plain functions, and an entry in `catalog.py`."""
