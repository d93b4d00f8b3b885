"""A secret store for each environment."""
