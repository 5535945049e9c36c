"""Whether a face shows enough to be judged."""

import cv2
import numpy as np

from dfi.keypoints import points as scheme
from dfi.keypoints.crops import HEIGHT_IN_EYE_SPANS, SIDE_IN_EYE_SPANS, CropBox
from dfi.keypoints.points import Array

MIN_EYE_SPAN = 15  # pixels; such a face is about 28 wide
# Below this, two faces are smaller than any that were calibrated on, and strangers score higher.
# One such face beside a larger one changes nothing.
SMALL_EYE_SPAN = 40
MIN_SHARPNESS = 0.175  # here a template's cosine with its sharp self has fallen to about 0.65
MAX_TURN = 50  # degrees


def sharpness(aligned: Array) -> float:
    """Fine detail over coarse detail around the eyes, which exposure and contrast do not change."""
    grey = cv2.cvtColor(aligned, cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, middle, coarse = (
        cv2.GaussianBlur(grey, (0, 0), sigma)[30:76, 18:94] for sigma in (1, 2, 6)
    )
    return float((fine - middle).std() / ((middle - coarse).std() + 1e-3))


def turn(points: Array) -> float:
    """Degrees between where the head points and the camera."""
    x, y = scheme.head_camera(points)[:, :3]
    forward = np.cross(x, y)
    return float(np.degrees(np.arccos(forward[2] / max(np.linalg.norm(forward), 1e-9))))


def is_small(points: Array) -> Array:
    """For points (..., 14, 2). A turned head has a short eye span, so its height counts too."""
    eyes, lips = points[..., 4:10, :].mean(axis=-2), points[..., scheme.LIPS, :].mean(axis=-2)
    across = np.linalg.norm(points[..., 9, :] - points[..., 4, :], axis=-1)
    down = np.linalg.norm(lips - eyes, axis=-1) / HEIGHT_IN_EYE_SPANS
    return np.asarray(np.maximum(across, down) < SMALL_EYE_SPAN)


def faults(points: Array, aligned: Array) -> list[str]:
    """Each completes the sentence "The face is ..."."""
    if CropBox.around(points).side / SIDE_IN_EYE_SPANS < MIN_EYE_SPAN:
        return ["too small"]
    checks = {"blurred": sharpness(aligned) < MIN_SHARPNESS, "turned away": turn(points) > MAX_TURN}
    return [fault for fault, failed in checks.items() if failed]
