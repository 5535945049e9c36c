"""Finding the faces in a photo."""
