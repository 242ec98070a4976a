"""One folder for each kind of task. The engine reaches them through `core.registry` alone."""
