"""The `moorage` command: parse, call, print. Imports are lazy, so that `check` never loads Pulumi."""
