"""Placing a face's 14 keypoints, and telling which are hidden."""
