"""The operations that pages, the API and commands call. Nothing here imports PyTorch."""
