"""Files that ship with cogsweep."""
