"""From a fit spec and people's data to a result folder."""
