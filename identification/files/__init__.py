"""Folders, archives and tables as people bring them. Nothing here imports Django."""
