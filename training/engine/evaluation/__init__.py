"""Measuring keypoints and identification."""
