"""Judging a Plan against policy and against what is deployed."""
