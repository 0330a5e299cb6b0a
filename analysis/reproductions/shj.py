"""Shepard, Hovland & Jenkins (1961): six ways to divide eight stimuli, and how hard each is."""

import pandas as pd
from scipy.stats import ttest_rel

from cogsweep.analysis.formats import write_frame
from cogsweep.analysis.reproduction import Paper, Results, checked

_MIDDLE = "III", "IV", "V"


def _introduction(_: Results) -> str:
    return (
        "Type I needs one of three features, type II needs two, and the rest need all three.\n"
        "People make fewest errors on I, then on II, then on III, IV and V, and most on VI\n"
        "(Nosofsky, Gluck, Palmeri, McKinley & Glauthier 1994). Only this order is compared here."
    )


def _errors(results: Results) -> pd.DataFrame:
    """Each simulated participant's mean error on each type."""
    return results["shj"].rows().pivot_table("error", "participant", "structure")


def _table(results: Results) -> str:
    summary = results["shj"].summary.query("block in (1, 2, 4, 8, 16)")
    table = summary.pivot(index="structure", columns="block", values="error").add_prefix("block ")
    table["all blocks"] = _errors(results).mean()
    count = results["shj"].manifest.spec["participants"]
    note = f"P(error): means of {count:,} simulated participants."
    cells = table.map("{:.3f}".format).rename_axis("type").reset_index()
    return write_frame("text", cells, [note])


def _order(results: Results) -> str:
    errors = _errors(results)

    def easier(*pairs: tuple[str, str]) -> bool:
        return all(ttest_rel(errors[b], errors[a]).confidence_interval().low > 0 for a, b in pairs)

    gap = (errors["VI"] - errors[list(_MIDDLE)].mean(axis=1)).mean()
    return checked(
        ("Type I is easier than type II.", easier(("I", "II"))),
        ("Type II is easier than types III, IV and V.", easier(*(("II", x) for x in _MIDDLE))),
        (
            f"Types III, IV and V are easier than type VI, by {gap:.3f}.",
            easier(*((x, "VI") for x in _MIDDLE)),
        ),
    )


PAPER = Paper(
    title="Shepard, Hovland & Jenkins (1961): ALCOVE on the six category types",
    specs=("shj",),
    sections={"The question": _introduction, "Errors by type": _table, "The order": _order},
    figures={"learning_curves": lambda results: results["shj"].figure()},
)
