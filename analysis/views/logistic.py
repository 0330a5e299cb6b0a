from cogsweep.analysis.views.gcm import VIEW

__all__ = ["VIEW"]
