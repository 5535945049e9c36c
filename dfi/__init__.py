"""Recognise enrolled people through masks, sunglasses, caps, scarves and beards.

The names here are the public API; docs/library.md describes them. A photo is a path, bytes, a PIL
image or an RGB array. Nothing in this package imports Django, nor PyTorch unless there is a GPU.
"""

from dfi.api import compare, detect, template
from dfi.detection.faces import Face, Keypoint
from dfi.errors import InputError
from dfi.gallery import Gallery
from dfi.matching.decisions import Candidate, Decision
from dfi.pipeline import Options, Pipeline
from dfi.results import Comparison, PerFace, Result

__all__ = [
    "Candidate",
    "Comparison",
    "Decision",
    "Face",
    "Gallery",
    "InputError",
    "Keypoint",
    "Options",
    "PerFace",
    "Pipeline",
    "Result",
    "compare",
    "detect",
    "template",
]
