from dataclasses import replace

from cogsweep.analysis import geometry
from cogsweep.analysis.views import gcm

VIEW = replace(gcm.VIEW, table=geometry.printed)
