"""Fetching the networks, and running them on a CPU or a GPU."""
