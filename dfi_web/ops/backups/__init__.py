"""The whole site as one zip: a manifest, every table's rows, and every stored file."""
