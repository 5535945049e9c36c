"""The tables of subjects, enrolments, searches and the models in service."""

from identification.models.enrolments import Enrolment, EnrolmentState
from identification.models.keypoints import WithKeypoints
from identification.models.searches import ProbeFace, Search, StoredCandidate, Verdict
from identification.models.serving import (
    Index,
    ModelVersion,
    ServingState,
    StoredTemplate,
    SubjectChange,
)
from identification.models.subjects import NamedGallery, Photo, Subject

__all__ = [
    "Enrolment",
    "EnrolmentState",
    "Index",
    "ModelVersion",
    "NamedGallery",
    "Photo",
    "ProbeFace",
    "Search",
    "ServingState",
    "StoredCandidate",
    "StoredTemplate",
    "Subject",
    "SubjectChange",
    "Verdict",
    "WithKeypoints",
]
