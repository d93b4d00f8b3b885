"""Finds the programs that Moorage runs, and installs the missing ones into its cache."""
