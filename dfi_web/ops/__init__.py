"""What stands on the apps: health, housekeeping, backups and the server."""
