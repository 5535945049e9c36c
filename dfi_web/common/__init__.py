"""What every app stands on: pages, forms, errors and storage."""
