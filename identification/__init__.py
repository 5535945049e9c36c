"""Subjects, photos, searches and the models that serve them."""
