"""From pixels to ranked subjects. Nothing here imports Django."""

import os
import sys

# Both libraries report usage to their makers unless stopped before they load. OpenVINO falls back
# to a stub of its own when its telemetry package cannot be imported.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
