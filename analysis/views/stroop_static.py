from cogsweep.analysis.views.stroop import VIEW

__all__ = ["VIEW"]
