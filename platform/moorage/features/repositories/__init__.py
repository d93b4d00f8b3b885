"""GitHub repositories for components."""
