import os

import numpy as np
import pytest
from hypothesis import settings as hypothesis_settings

from dfi.keypoints.model import KeypointModel
from dfi.pipeline import Pipeline
from dfi.runtime import hub
from tests import photos
from tests.settings import ZOO
from training.engine.data.samples import Sample

hypothesis_settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, database=None
)
hypothesis_settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared") and not (ZOO.is_dir() and photos.DATA.is_dir()):
        pytest.skip("The research data and the OpenCV Zoo models are not beside the checkout.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def keypoint_model():
    keypoint_model = KeypointModel(device="cpu")
    keypoint_model.compile()
    return keypoint_model


@pytest.fixture(scope="session")
def plain_pipeline(keypoint_model):
    """Viola-Jones and star-net: all that the project itself ships."""
    return Pipeline(keypoint_model, None)


@pytest.fixture(scope="session")
def pipeline(keypoint_model):
    return Pipeline(keypoint_model, hub.find(ZOO))


@pytest.fixture(scope="session")
def samples(plain_pipeline):
    """The two portraits, model-labelled."""
    return [
        Sample(
            read.__name__,
            read,
            plain_pipeline.faces(read())[0].points,
            np.zeros(14, bool),
            group=read.__name__,
        )
        for read in (photos.astronaut, photos.admiral)
    ]
