"""Tags and filters of the training pages."""
