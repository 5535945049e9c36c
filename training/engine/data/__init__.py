"""Reading annotated photos, and making training examples from them."""
