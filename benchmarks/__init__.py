"""Measurements against the peer. They need the real data; see docs/accuracy.md."""
