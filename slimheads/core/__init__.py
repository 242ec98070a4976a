"""What every layer shares: the Task, the registry of kinds, options, inputs and the Watcher."""
