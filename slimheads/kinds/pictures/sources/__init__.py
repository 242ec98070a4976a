"""Folders, tables and other tools' files -> labelled pictures."""
