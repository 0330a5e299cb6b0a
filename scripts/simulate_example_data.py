"""Writes the simulated data that the fit examples use. Nobody's real responses are among them."""

import numpy as np
import pandas as pd

from cogsweep.runners.examples import FOLDER
from cogsweep.simcore import simulate


def listeners(random: np.random.Generator) -> pd.DataFrame:
    """Logistic listeners with lapses, in the form that experiment software writes."""
    rows = []
    for number in range(1, 9):
        boundary, slope = random.normal(27, 5), random.lognormal(np.log(0.17), 0.25)
        lapse, keys = random.uniform(0, 0.15), ("fj", "jf")[number % 2]
        tests = random.permutation(np.repeat(np.arange(-10, 71, 10), 20))
        for phase, vots in (("practice", [-10, 70, 70, -10]), ("test", tests)):
            for vot in vots:
                p = lapse / 2 + (1 - lapse) / (1 + np.exp(-slope * (vot - boundary)))
                key = keys[int(random.random() < p)] if random.random() > 0.01 else "None"
                rows.append((f"sim{number}", f"b_is_{keys[0]}", phase, vot, key))
    return pd.DataFrame(rows, columns=["listener", "keys", "phase", "vot", "key"])


def learners(random: np.random.Generator) -> pd.DataFrame:
    """Exemplar learners of the 5-4 structure in medin_schaffer.csv."""
    stimuli = pd.read_csv(FOLDER / "medin_schaffer.csv", keep_default_na=False)
    features = [name for name in stimuli if name not in ("stimulus", "category")]
    inputs = {"stimuli": stimuli.to_dict("list"), "features": features, "responses": ["A", "B"]}
    tables = []
    for number in range(1, 7):
        weights = dict(
            zip((f"w_{k}" for k in features), random.dirichlet([6, 3, 6, 3]), strict=True)
        )
        found = simulate("gcm", inputs=inputs, r=1, c=random.uniform(4, 8), **weights)
        n_a = random.binomial(30, found["probability"][0, ::2])
        columns = {"stimulus": stimuli["stimulus"], "n_A": n_a, "n_B": 30 - n_a}
        tables.append(pd.DataFrame({"learner": f"sim{number}", **columns}))
    return pd.concat(tables)


def stroop_means() -> pd.DataFrame:
    """Two groups of simulated people, with attention of 1 and 0.65."""
    times = simulate("stroop", participants=40, seed=99, attention=[1, 0.65])["rt_ms"].mean(axis=0)
    conditions = [
        ["sim_controls", "sim_patients"],
        ["color", "word"],
        ["neutral", "incongruent", "congruent"],
    ]
    index = pd.MultiIndex.from_product(conditions, names=["sample", "task", "congruence"])
    return pd.DataFrame({"rt_ms": times.ravel().round(1)}, index).reset_index()


if __name__ == "__main__":
    generator = np.random.default_rng(1)
    listeners(generator).to_csv(FOLDER / "simulated_listeners.csv", index=False)
    learners(generator).to_csv(FOLDER / "simulated_learners.csv", index=False)
    stroop_means().to_csv(FOLDER / "simulated_stroop_means.csv", index=False)
