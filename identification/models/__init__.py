from identification.models.enrolments import Enrolment, Outcome
from identification.models.marks import Marked
from identification.models.searches import Candidate, Face, Search, Verdict
from identification.models.serving import Index, ModelVersion, Revision, Service, Template
from identification.models.subjects import Gallery, Photo, Subject

__all__ = [
    "Candidate",
    "Enrolment",
    "Face",
    "Gallery",
    "Index",
    "Marked",
    "ModelVersion",
    "Outcome",
    "Photo",
    "Revision",
    "Search",
    "Service",
    "Subject",
    "Template",
    "Verdict",
]
