"""The `cogsweep` command."""
