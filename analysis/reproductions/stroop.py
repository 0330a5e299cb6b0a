"""Cohen, Dunbar & McClelland (1990): automaticity is a matter of practice."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cogsweep import data
from cogsweep.analysis import inference
from cogsweep.analysis.figures import plots, style
from cogsweep.analysis.formats import Printed, as_text
from cogsweep.analysis.reproduction import Paper, Results, checked
from cogsweep.analysis.result import Result
from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.models.stroop.network import COLORS, CONGRUENCES, TASKS

_PEOPLE = "Dunbar & MacLeod 1984, as coded in PsyNeuLink"
_INPUTS = ("red ink", "green ink", "color task", "word task", "RED", "GREEN")


def _people() -> pd.DataFrame:
    return pd.DataFrame(data.columns("stroop_people.csv")).astype({"rt_ms": float})


def _times(result: Result, swept: str) -> pd.DataFrame:
    return result.summary.pivot(index=swept, columns=["task", "congruence"], values="rt_ms")


def _interference(times: pd.DataFrame, task: str) -> "pd.Series[float]":
    return times[task, "conflict"] - times[task, "control"]


def _patterns(_: Results) -> str:
    rows = []
    for task in TASKS:
        for congruence in CONGRUENCES:
            for target, other in (COLORS, COLORS[::-1]):
                distractor = {"control": "", "conflict": other, "congruent": target}[congruence]
                ink, word = (target, distractor) if task == "color" else (distractor, target)
                on = f"{ink} ink", f"{task} task", word.upper()
                use = "training and test" if congruence == "control" else "test"
                rows.append([task, congruence, *(str(int(x in on)) for x in _INPUTS), target, use])
    headers = "task", "congruence", *_INPUTS, "answer", "used in"
    return as_text([Printed(h, [r[i] for r in rows], h in _INPUTS) for i, h in enumerate(headers)])


def _outputs(results: Results) -> str:
    result = results["stroop_exercises"]
    rows = result.summary
    columns = [
        Printed(n, list(map(str, rows[n]))) for n in ("epochs", "target", "task", "congruence")
    ]
    columns += [
        Printed(n, [f"{x:.3f}" for x in rows[n]], True) for n in (*COLORS, "rt", "accuracy")
    ]
    note = f"rt is 1 minus the larger output; {inference.source_note(result)}."
    return as_text(columns, [note])


def _figure_5(results: Results) -> str:
    result, people = results["stroop"], _people()["rt_ms"]
    error = np.sqrt(((result.summary["rt_ms"] - people) ** 2).mean())
    fit = (
        f"People take {', '.join(f'{x:.0f}' for x in people)} ms ({_PEOPLE}). The model is within "
        f"10 ms of them: RMSE {error:.1f} ms. Where its noise enters was chosen by this same fit."
    )
    return f"{result.format()}\n\n{checked((fit, error < 10))}"


def _asymmetry(results: Results) -> str:
    result = results["stroop_ratio"]
    times = _times(result, "word_ratio")
    gap = _interference(times, "color") - _interference(times, "word")
    statement = (
        f"With equal practice, the two tasks interfere alike ({gap.iloc[0]:+.1f} ms). The gap "
        f"grows with word_ratio, to {gap.iloc[-1]:.0f} ms at {gap.index[-1]}. The lowest "
        f"accuracy is {result.summary['accuracy'].min():.2%}."
    )
    holds = abs(gap.iloc[0]) < 10 and gap.is_monotonic_increasing
    return f"{result.format('text', 'rt_ms')}\n\n{checked((statement, holds))}"


def _power_law(times: "pd.Series[float]", asymptote: float) -> tuple[Floats, float]:
    """The best straight line on log-log axes, and its RMSE in ms."""
    x = np.log(times.index.to_numpy(float))
    line = np.exp(np.polyval(np.polyfit(x, np.log(times - asymptote), 1), x))
    return line, float(np.sqrt(np.mean((line + asymptote - times) ** 2)))


def _practice_times(results: Results) -> tuple["pd.Series[float]", float]:
    times = _times(results["stroop_practice"], "epochs")["color", "control"]
    return times, min(np.arange(0.0, times.min()).tolist(), key=lambda a: _power_law(times, a)[1])


def _practice_and_attention(results: Results) -> str:
    times, asymptote = _practice_times(results)
    plain, shifted = (_power_law(times, floor)[1] for floor in (0, asymptote))
    attended = _times(results["stroop_attention"], "attention")
    color, word = (attended[task, "conflict"].iloc[[-1, 0]].tolist() for task in TASKS)
    return checked(
        (
            f"Color naming speeds up from {times.iloc[0]:.0f} to {times.iloc[-1]:.0f} ms between "
            f"{times.index[0]} and {times.index[-1]:,} epochs.",
            times.is_monotonic_decreasing,
        ),
        (
            f"It follows a power law only above an asymptote: RMSE {shifted:.0f} ms with one at "
            f"{asymptote:.0f} ms, and {plain:.0f} ms with none.",
            shifted < plain / 3,
        ),
        (
            f"Halving attention slows conflict trials from {color[0]:.0f} to {color[1]:.0f} ms for "
            f"colors, but only from {word[0]:.0f} to {word[1]:.0f} ms for words.",
            color[1] - color[0] > word[1] - word[0] > 0,
        ),
    )


def _asynchrony(results: Results) -> str:
    cost = _interference(_times(results["stroop_soa"], "soa"), "color")
    statement = (
        "People's interference peaks when the word comes at about the same time as the ink. The "
        f"model's is {cost[0]:.0f} ms then, and {cost.iloc[0]:.0f} ms when the word comes "
        f"{-cost.index[0]} cycles earlier. This is the model's known failure."
    )
    return checked((statement, cost[0] >= cost.iloc[0]))


@style.styled
def _beside_people(results: Results) -> Figure:
    result, people = results["stroop"], _people().rename(columns={"rt_ms": "mean"})
    figure, panels = style.panels(2, 2, sharey=True)
    palette = style.legend(figure, people["task"], "task", key="dashes")
    frames = {"people": people, "model": result.means("rt_ms")}
    for axes, (title, frame) in zip(panels, frames.items(), strict=True):
        placed = frame.assign(
            congruence=frame["congruence"].map(CONGRUENCES.index), low=np.nan, high=np.nan
        )
        plots.lines(axes, placed, "congruence", "task", palette)
        axes.set_xticks(range(3), CONGRUENCES)
        axes.set(title=title, xlabel="", ylabel="response time (ms)", xlim=(-0.3, 2.3))
        axes.label_outer()
    style.caption(figure, f"people: {_PEOPLE}. Model: {inference.source_note(result)}.")
    return figure


@style.styled
def _practice_figure(results: Results) -> Figure:
    times, asymptote = _practice_times(results)
    figure, panels = style.panels(2, 2)
    for axes, floor in zip(panels, (0, asymptote), strict=True):
        axes.plot(times.index, _power_law(times, floor)[0], color=style.GREY, linewidth=1)
        axes.plot(times - floor, "o", color=style.colours(1)[0])
        for which, values in (("x", times.index), ("y", times - floor)):
            plots.log_scale(axes, which, values.to_numpy())
        less = f" - {floor:.0f}" if floor else ""
        axes.set(xlabel="epochs", ylabel=f"color naming time{less} (ms)")
    source = inference.source_note(results["stroop_practice"])
    style.caption(figure, f"{source}. Both axes are logarithmic, and each line is a power law.")
    return figure


PAPER = Paper(
    title="Cohen, Dunbar & McClelland (1990): the Stroop effect",
    specs=tuple(
        f"stroop{x}" for x in ("_exercises", "", "_ratio", "_practice", "_attention", "_soa")
    ),
    sections={
        "Exercises: the patterns": _patterns,
        "Exercises: the outputs before and after training": _outputs,
        "Figure 5": _figure_5,
        "The asymmetry comes from practice": _asymmetry,
        "Practice and attention": _practice_and_attention,
        "Onset asynchrony": _asynchrony,
    },
    figures={
        "network": lambda results: results["stroop"].figure(kind="network"),
        "error_curve": lambda results: results["stroop_exercises"].figure(
            table="training", target="red"
        ),
        "one_minus_activation": lambda results: results["stroop_exercises"].figure(
            epochs=20, target="red"
        ),
        "figure_5": _beside_people,
        "rt_distributions": lambda results: results["stroop"].figure(
            table="trials", outcome="correct"
        ),
        "asymmetry": lambda results: results["stroop_ratio"].figure(),
        "practice": _practice_figure,
        "attention": lambda results: results["stroop_attention"].figure(),
        "asynchrony": lambda results: results["stroop_soa"].figure(),
    },
)
