"""The keypoint networks."""
