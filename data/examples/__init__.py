"""Example specs and their inputs."""
