"""Training and measuring keypoint networks. Nothing here imports Django."""
