"""The stacks, and running the engine on them."""
