"""Prepares a lexicon and its trials once, and runs them for each block."""

from dataclasses import dataclass

import numpy as np

from cogsweep.simcore.arrays import Array, Ints, Points
from cogsweep.simcore.block import Block, Labels, Outputs, Rows
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.inputs import Inputs
from cogsweep.simcore.model import Design, require
from cogsweep.simcore.models.ia import time_course
from cogsweep.simcore.models.ia.display import MOST_CYCLES
from cogsweep.simcore.models.ia.font import read_font
from cogsweep.simcore.models.ia.kernel import MEASURES, Cells, new_workspace, run_trials
from cogsweep.simcore.models.ia.lexicon import Lexicon, read_lexicon
from cogsweep.simcore.models.ia.network import Network, build_network, pack_settings
from cogsweep.simcore.models.ia.stimuli import Stimuli
from cogsweep.simcore.models.ia.trials import UNCLEAR, Trials, read_trials, shown_rows
from cogsweep.simcore.table import Table

_DEFAULT_PAIRS = 150
_MOST_RECORDED_ROWS = 5_000_000


@dataclass(frozen=True)
class Experiment:
    lexicon: Lexicon
    network: Network
    trials: Trials
    watched: time_course.Watched


def prepare(inputs: Inputs) -> Design:
    font = read_font(inputs["font"])
    lexicon = read_lexicon(inputs["lexicon"], font, inputs["word_length"], inputs["lexicon_size"])
    if (inputs["trials"] is None) == (inputs["generate"] == "none"):
        raise UserError('give either trials = "a file" or generate = "words" or "forced_choice"')
    given = _generate(inputs, lexicon) if inputs["trials"] is None else inputs["trials"]
    table, labels, notes = shown_rows(given)
    trials, watched = read_trials(table, lexicon), time_course.read_watched(inputs, lexicon)
    return Design(
        levels={"trial": labels},
        carried=table.without("trial"),
        shown=("display",),
        placeholders={"position": [str(slot + 1) for slot in range(lexicon.slots)]},
        data=Experiment(lexicon, build_network(lexicon), trials, watched),
        notes=lexicon.notes + notes,
    )


def check(points: Points, experiment: Experiment) -> None:
    cycles = experiment.trials.longest(points["exposure"])
    require(
        cycles * points["substeps"] <= MOST_CYCLES,
        f"a display of {{cycles:,}} cycles with substeps = {{substeps}} is past the limit of "
        f"{MOST_CYCLES:,} steps",
        cycles=cycles,
        substeps=points["substeps"],
    )


def check_record(points: Points, experiment: Experiment) -> None:
    """One participant's time courses at one point are held in memory together."""
    watched, trials = experiment.watched, experiment.trials
    units = len(watched.words) + len(watched.letters)
    units = units or watched.most_active + experiment.lexicon.slots
    rows = units * int((trials.durations(points["exposure"].max()) + 1).sum())
    if rows > _MOST_RECORDED_ROWS:
        raise UserError(
            f"time_course would have about {rows:,} rows at one point, and the limit is "
            f"{_MOST_RECORDED_ROWS:,}; record fewer trials, or name fewer units"
        )


def simulate(block: Block) -> Outputs:
    experiment: Experiment = block.data
    trials, network, points = experiment.trials, experiment.network, block.points
    # If every feature is seen, the first participant stands for all.
    who, point = np.indices(block.shape).reshape(2, -1)
    own = np.flatnonzero((who == 0) | (points["detection"][point] < 1))
    cell_of = point.copy()
    cell_of[own] = np.arange(len(own))
    people = block.people[(point if block.is_paired else who)[own]]
    cells = Cells(people, point[own], pack_settings(points, experiment.lexicon.slots))
    longest = trials.longest(points["exposure"])
    steps, traced = int((longest * points["substeps"]).max()), int(longest.max())
    work = new_workspace(network, trials, steps, traced if block.record else None)
    out: Array = np.empty((len(MEASURES), len(own), len(trials.order)))
    outputs: dict[str, Array | Labels | Rows] = {}
    if block.record:
        found = time_course.record(experiment.watched, cells, trials, network, work, out)
        listed = [
            ((*divmod(place, block.shape[1]), trial), course)
            for place, cell in enumerate(cell_of.tolist())
            for trial in range(len(trials.order))
            for course in found[cell, trial]
        ]
        outputs["time_course"] = time_course.as_rows(listed, experiment.lexicon)
    else:
        for some in _alike(points, cells.point):
            part = np.empty((len(out), len(some), len(trials.order)))
            own_cells = Cells(people[some], cells.point[some], cells.settings)
            run_trials(0, part[0].size, own_cells, trials, network, work, part)
            out[:, some] = part
    out = (out if len(own) == len(who) else out[:, cell_of]).reshape(len(out), *block.shape, -1)
    winner = np.nan_to_num(out[MEASURES.index("winner")], nan=-1).astype(np.int32)
    outputs |= dict(zip(MEASURES, out, strict=True))
    outputs["misread"] = (winner >= 0) & (winner != trials.spelled) & (trials.spelled != UNCLEAR)
    return outputs | {"winner": Labels(winner, experiment.lexicon.words)}


def _alike(points: Points, point: Ints) -> list[Ints]:
    """Lanes pay for the words that any of them wakes, so cells that wake many go together.

    Those that wake every word are run apart.
    """
    quiet = np.minimum(points["word_threshold"], points["feedback_threshold"]).clip(max=0)
    is_restless = (points["word_rest"] > quiet)[point]
    leniency = np.arctan2(points["letter_word_excitation"], points["letter_word_inhibition"])
    order = np.argsort(leniency[point], kind="stable")
    return [some for some in (order[~is_restless[order]], order[is_restless[order]]) if len(some)]


def _generate(inputs: Inputs, lexicon: Lexicon) -> Table:
    stimuli, count = Stimuli(lexicon.words, inputs["stimulus_seed"]), inputs["items"]
    if inputs["generate"] == "forced_choice":
        return Table.from_columns(
            "generated trials", stimuli.forced_choice(count or _DEFAULT_PAIRS)
        )
    order = np.random.default_rng(inputs["stimulus_seed"]).permutation(len(lexicon.words))
    chosen = np.sort(order[: count or None])
    words = [lexicon.words[number] for number in chosen]
    columns = {
        "trial": words,
        "display": words,
        "length": map(len, words),
        "scaled_frequency": lexicon.scaled_frequency[chosen].tolist(),
        "neighbours": map(stimuli.neighbours, words),
    }
    return Table.from_columns("generated trials", columns)
