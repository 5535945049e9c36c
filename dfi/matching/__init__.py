"""Scoring templates against each other, and deciding."""
