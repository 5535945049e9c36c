"""Failures whose message is written for the person who caused them."""


class VisionError(Exception):
    """An input or a setting cannot be used; the message says why."""


class ImageError(VisionError):
    """A file is not a usable photo."""


class ModelError(VisionError):
    """A model file is missing, damaged or of an unknown kind."""
