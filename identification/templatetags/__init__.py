"""Template tags that draw faces and summarise results."""
