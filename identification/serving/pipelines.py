"""Loading the pipeline of a stored model."""

from dataclasses import replace

from dfi import Pipeline
from dfi_web.common import storage
from identification.models import Index, ModelVersion
from identification.serving import recognisers, state


def for_index(index: Index) -> Pipeline:
    """Load an index's keypoint model, and its recogniser if this machine has that one."""
    usable = index.recogniser and index.recogniser == recognisers.available_recogniser()
    with storage.local_copy(index.model.file) as path:
        options = replace(
            recognisers.options(), keypoint_model=path, download=False, star_net_only=not usable
        )
        return Pipeline(options)


def for_model(model: ModelVersion) -> Pipeline:
    """Load a keypoint model, in service or not, with the recogniser that this machine has."""
    return for_index(Index(model=model, recogniser=recognisers.available_recogniser()))


def in_service() -> Pipeline:
    """Load the models in service."""
    return for_index(state.current().index)
