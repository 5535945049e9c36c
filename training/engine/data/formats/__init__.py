"""Annotation formats: iBUG `.pts`, COCO keypoints and CSV."""
