"""Failures whose message is written for the person who caused them."""


class InputError(Exception):
    """An input or a setting cannot be used; the message says why."""


class ImageError(InputError):
    """A file is not a usable photo."""


class ModelError(InputError):
    """A model file is missing, damaged or of an unknown kind."""


class CalibrationError(InputError):
    """The photos or the models given are not enough to fit a calibration."""
