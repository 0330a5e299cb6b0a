from cogsweep.analysis.folder import Stored
from cogsweep.analysis.views import View

_MOST_POINTS = 12


def _by_features(result: Stored) -> str | None:
    kinds = {1: "curves", 2: "territory"}
    features = len(result.manifest.spec["inputs"]["features"])
    return kinds.get(features) if result.manifest.points <= _MOST_POINTS else None


VIEW = View({kind: f"choice.{kind}" for kind in ("curves", "territory", "surfaces")}, _by_features)
