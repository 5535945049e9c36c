"""What workers do. The web process never imports this package."""
