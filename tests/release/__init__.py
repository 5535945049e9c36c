"""What release 0.1.0 stored and documented goes on working. `0.1.0/` is never edited."""
