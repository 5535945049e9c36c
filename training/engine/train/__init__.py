"""Training keypoint networks."""
