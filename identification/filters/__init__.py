"""Narrowing lists, for pages and the API alike."""
