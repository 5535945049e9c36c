"""The REST API of subjects and searches."""
