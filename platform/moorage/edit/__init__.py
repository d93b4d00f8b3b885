"""Changing the repository's files."""
