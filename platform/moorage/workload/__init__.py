"""A component in one environment, and the secrets that it declares."""
