"""Turning a face into a template."""
