"""The tables of data sets, runs and their measurements."""

from training.models.datasets import Dataset, DatasetImage, LabelStatus, Split
from training.models.results import Evaluation, OnnxExport, Study, WorstImage
from training.models.runs import Preview, Run

__all__ = [
    "Dataset",
    "DatasetImage",
    "Evaluation",
    "LabelStatus",
    "OnnxExport",
    "Preview",
    "Run",
    "Split",
    "Study",
    "WorstImage",
]
