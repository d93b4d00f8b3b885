"""Velero's backups of an environment."""
