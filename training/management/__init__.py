"""The training app's part of the `dfi` command."""
