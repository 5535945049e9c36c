"""The pages. All need the trainer role, which urls.py applies."""
