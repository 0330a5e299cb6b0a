"""Slow, obvious versions of the kernels. They import nothing from cogsweep."""
