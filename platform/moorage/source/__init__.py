"""Reading YAML, and pointing at places in it."""
