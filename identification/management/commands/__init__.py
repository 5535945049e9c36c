"""The commands that enrol, identify and find keypoints."""
