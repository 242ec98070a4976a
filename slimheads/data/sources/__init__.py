"""A user's folders, tables and text files -> labelled examples."""
