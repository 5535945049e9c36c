"""The REST API of data sets, runs, results and models."""
