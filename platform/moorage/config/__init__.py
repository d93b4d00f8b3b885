"""The files that are not registry entries: clusters, policy and pins."""
