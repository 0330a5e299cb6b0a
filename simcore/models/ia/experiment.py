"""Prepares a lexicon and its trials once, and runs them for each block."""

from dataclasses import dataclass

import numpy as np

from cogsweep.simcore.arrays import Array, Points
from cogsweep.simcore.block import Block, Labels, Outputs, Rows
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.inputs import Inputs
from cogsweep.simcore.model import Design, require
from cogsweep.simcore.models.ia import time_course
from cogsweep.simcore.models.ia.display import MOST_CYCLES
from cogsweep.simcore.models.ia.font import read_font
from cogsweep.simcore.models.ia.kernel import MEASURES, new_workspace, run_trials
from cogsweep.simcore.models.ia.lexicon import Lexicon, read_lexicon
from cogsweep.simcore.models.ia.network import Network, build_network, pack_settings
from cogsweep.simcore.models.ia.stimuli import Stimuli
from cogsweep.simcore.models.ia.time_course import Shown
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
    trials, network, people = experiment.trials, experiment.network, block.people
    points, strengths = pack_settings(block.points, experiment.lexicon.slots)
    longest, traced = trials.longest(points["exposure"]), bool(block.record)
    work = new_workspace(
        network, (longest * points["substeps"]).max(), (longest.max() + 1) * traced
    )
    out = np.empty((len(MEASURES), *block.shape, len(trials.choice)))
    outputs: dict[str, Array | Labels | Rows] = {}
    if traced:
        found, one = [], np.empty((len(MEASURES), 1, 1, 1))
        durations = [trials.durations(exposure) for exposure in points["exposure"]]
        for key in np.ndindex(out.shape[1:]):
            who, point, trial = key
            at, chosen = slice(point, point + 1), np.array([trial])
            whose = people[[point if block.is_paired else who]]
            run_trials(whose, points[at], strengths[at], chosen, trials, network, work, one)
            out[:, who, point, trial] = one.ravel()
            shown = Shown(
                int(durations[point][trial]), trials.choice[trial], bool(trials.has_words[trial])
            )
            units = time_course.courses(experiment.watched, shown, points[at], network, work)
            found += [((who, point, trial), course) for course in units]
        outputs["time_course"] = time_course.as_rows(found, experiment.lexicon)
    else:
        run_trials(people, points, strengths, np.arange(out.shape[3]), trials, network, work, out)
    winner = np.nan_to_num(out[MEASURES.index("winner")], nan=-1).astype(np.int32)
    outputs |= dict(zip(MEASURES, out, strict=True))
    outputs["misread"] = (winner >= 0) & (winner != trials.spelled) & (trials.spelled != UNCLEAR)
    return outputs | {"winner": Labels(winner, experiment.lexicon.words)}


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
