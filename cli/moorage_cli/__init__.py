"""The `moorage` command: parse, call, print. Only the command that runs is loaded."""
