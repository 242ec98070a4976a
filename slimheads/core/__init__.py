"""What every layer shares: the Task, the input kinds, the settings and the Watcher."""
