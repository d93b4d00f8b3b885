"""What touches this machine or a live service: the toolchain, the sandbox, clusters and GitHub."""
