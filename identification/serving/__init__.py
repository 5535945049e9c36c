"""The life of a keypoint model: it is stored, calibrated, indexed and put in service.

Pages, the API and services use the names exported here. Only workers import `binding`, `cache`,
`calibrating`, `indexing`, `pipelines` and `templates`, which load networks.
"""

from identification.serving.activation import (
    ACTIVATE,
    REINDEX,
    activate,
    calibration_status,
    keep_current,
)
from identification.serving.recognisers import (
    available_recogniser,
    fetch_models,
    models,
    star_net_notice,
)
from identification.serving.state import current, lock, subject_changed
from identification.serving.versions import UPLOAD, register, upload

__all__ = [
    "ACTIVATE",
    "REINDEX",
    "UPLOAD",
    "activate",
    "available_recogniser",
    "calibration_status",
    "current",
    "fetch_models",
    "keep_current",
    "lock",
    "models",
    "register",
    "star_net_notice",
    "subject_changed",
    "upload",
]
