"""Times cogsweep beside tuned NumPy."""
