"""Data sets, annotation, runs and evaluations."""
