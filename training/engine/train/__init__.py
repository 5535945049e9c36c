"""Training keypoint networks, and fitting calibrations."""
