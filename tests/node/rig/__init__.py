"""A Kubernetes node for tests, made from packages, in namespaces of its own."""
