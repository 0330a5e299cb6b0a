from cogsweep.analysis.views import View

VIEW = View({"network": "stroop.network"})
