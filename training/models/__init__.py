from training.models.datasets import Dataset, Image, Labels, Split
from training.models.results import Evaluation, Mistake, OnnxExport, Study
from training.models.runs import Preview, Run

__all__ = [
    "Dataset",
    "Evaluation",
    "Image",
    "Labels",
    "Mistake",
    "OnnxExport",
    "Preview",
    "Run",
    "Split",
    "Study",
]
