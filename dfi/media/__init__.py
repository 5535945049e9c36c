"""Reading photos, videos and folders."""
