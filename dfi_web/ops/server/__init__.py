"""The web server of `dfi serve`: uvicorn holds the connections, and Django answers in threads."""
