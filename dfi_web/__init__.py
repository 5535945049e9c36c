"""The Django project: settings, the `dfi` command, and what every app shares."""
