"""Building the vision pipeline for a stored model."""

from django.conf import settings

from dfi.keypoints.model import KeypointModel
from dfi.pipeline import Pipeline
from dfi_web.common import storage
from identification.models import Index, ModelVersion
from identification.serving import recognisers, state


def for_index(index: Index) -> Pipeline:
    """Load an index's keypoint model, and its recogniser if this machine has that one."""
    with storage.local_copy(index.model.file) as path:
        keypoint_model = KeypointModel(path, settings.DEVICE)
    usable = index.recogniser and index.recogniser == recognisers.available_recogniser()
    return Pipeline(keypoint_model, recognisers.models() if usable else None)


def for_model(model: ModelVersion) -> Pipeline:
    """Load a keypoint model, in service or not, with the recogniser that this machine has."""
    return for_index(Index(model=model, recogniser=recognisers.available_recogniser()))


def in_service() -> Pipeline:
    """Load the models in service, compiled for a long run of photos."""
    pipeline = for_index(state.current().index)
    pipeline.keypoint_model.compile()
    return pipeline
