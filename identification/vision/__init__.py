"""From pixels to ranked subjects. Nothing here imports Django."""

import os

# Both libraries report usage to their makers unless told otherwise before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
