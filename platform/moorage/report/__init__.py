"""Showing a Plan to people."""
