"""McClelland & Rumelhart (1981): context effects in letter perception."""

import pandas as pd
from matplotlib.figure import Figure

from cogsweep.analysis.figures import ia, style
from cogsweep.analysis.reproduction import Paper, Results, checked, table_of

_STABLE = 0.001
_USUAL, _WEAK = 0.15, 0.005  # feature_inhibition


def _course(
    results: Results, trial: str, unit: str, inhibition: float = _USUAL
) -> "pd.Series[float]":
    rows = results["ia_exercises"].rows(
        "time_course", trial=trial, unit=unit, feature_inhibition=inhibition
    )
    return rows.set_index("cycle")["activation"]


def _settles(course: "pd.Series[float]") -> int:
    """The cycle after which a unit changes by less than `_STABLE` a cycle."""
    return int(course.index[course.diff().abs() >= _STABLE].max())


def _exercises(results: Results) -> str:
    sun, hat = _course(results, "SUN", "sun"), _course(results, "HAT", "hat")
    n, t = (_course(results, "SU[NT]", letter) for letter in "NT")
    aoe, zog, zoo = (_course(results, shown, "O")[15] for shown in ("AOE", "ZOG", "ZOO"))
    o, a = (_course(results, "BOT", letter)[40] for letter in "OA")
    weak_o, weak_a = (_course(results, "BOT", letter, _WEAK)[40] for letter in "OA")
    return checked(
        (
            f"1. SUN is recognised. It is stable (changing by under {_STABLE} a cycle) after cycle "
            f"{_settles(sun)}, and ends at {sun.iloc[-1]:.3f}.",
            sun.iloc[-1] > 0.7,
        ),
        (
            f"2. HAT starts more slowly than SUN, as CAT and BAT inhibit it: {hat[10]:.4f} against "
            f"{sun[10]:.4f} at cycle 10. It is stable after cycle {_settles(hat)}, and ends at "
            f"{hat.iloc[-1]:.3f}.",
            hat[10] < sun[10],
        ),
        (
            "3. In SU[NT] the features favour neither letter, but SUN feeds back to N: "
            f"{n[40]:.3f} against {t[40]:.3f} for T at cycle 40. N is stable after cycle "
            f"{_settles(n)}.",
            n[40] > t[40],
        ),
        (
            f"4. O is more active in the word ZOO than in AOE: {zoo:.4f} against {aoe:.4f} at "
            "cycle 15.",
            zoo > aoe,
        ),
        (
            f"5. The pseudoword ZOG helps too, though less ({zog:.4f}): ZOO, FOG and DOG all feed "
            "back to O, but each is inhibited by one letter and by the other two words.",
            zoo > zog > aoe,
        ),
        (
            f"6. BOT is not misread as BAT: O is {o:.3f} and A {a:.3f} at cycle 40, as the "
            "features that A lacks outweigh the feedback.",
            o > 0 > a,
        ),
        (
            f"   With feature_inhibition = {_WEAK}, the features that A shares with O lift it to "
            f"{weak_a:.3f}, but O still wins, at {weak_o:.3f}. To see A win, try "
            "word_letter_excitation = 1, or input_strength_2 = 0.1.",
            weak_o > weak_a > 0,
        ),
    )


def _units(results: Results, spec: str) -> pd.DataFrame:
    return (
        results[spec].rows("time_course").pivot(index="cycle", columns="unit", values="activation")
    )


def _work(results: Results) -> str:
    units = _units(results, "ia_work")
    end, peak = units.iloc[-1], units.max()
    return checked(
        (
            f"WORK wins ({end['work']:.3f} at cycle 40). WORD rises to {peak['word']:.3f} and is "
            f"then suppressed ({end['word']:.3f}).",
            end["work"] > peak["word"] > 0 > end["word"],
        ),
        (
            f"WEAK and WEAR, which share fewer letters, peak lower: {peak['weak']:.3f} and "
            f"{peak['wear']:.3f}.",
            max(peak["weak"], peak["wear"]) < peak["word"],
        ),
        (
            f"Feedback settles the last letter: K reaches {end['K']:.3f} and R {end['R']:.3f}.",
            end["K"] > end["R"],
        ),
    )


def _mave(results: Results) -> str:
    units = _units(results, "ia_mave")
    rest, end, peak = units.iloc[0], units.iloc[-1], units.max()
    richest, *poorer = rest[["have", "save", "gave"]].sort_values(ascending=False).index
    gaps = [(rest[richest] - rest[word], end[richest] - end[word]) for word in poorer]
    return checked(
        (
            f"The rich get richer. HAVE, SAVE and GAVE fit MAVE equally well, but "
            f"{richest.upper()} starts {gaps[0][0]:.3f} and {gaps[1][0]:.3f} ahead of the "
            f"others and ends {gaps[0][1]:.3f} and {gaps[1][1]:.3f} ahead.",
            all(after > before > 0 for before, after in gaps),
        ),
        (
            "Gangs win. MOVE rests higher than GAVE and MALE "
            f"({rest['move']:.4f}, {rest['gave']:.4f}, {rest['male']:.4f}), but no other neighbour "
            f"shares its three letters, and it peaks lower ({peak['move']:.3f}, "
            f"{peak['gave']:.3f}, {peak['male']:.3f}).",
            all(rest["move"] > rest[w] and peak["move"] < peak[w] for w in ("gave", "male")),
        ),
    )


@style.styled
def _exercise_figure(results: Results) -> Figure:
    curves = {
        "1, 2: the word shown": {w: _course(results, w, w.lower()) for w in ("SUN", "HAT")},
        "3: last letter of SU[NT]": {x: _course(results, "SU[NT]", x) for x in "NT"},
        "4, 5: the letter O": {f"in {w}": _course(results, w, "O") for w in ("ZOO", "ZOG", "AOE")},
        "6: middle letter of BOT": {
            f"{x}{note}": _course(results, "BOT", x, inhibition)
            for inhibition, note in ((_USUAL, ""), (_WEAK, ", weak inhibition"))
            for x in "OA"
        },
    }
    figure, panels = style.panels(len(curves), 2, sharex=True, sharey=True)
    for axes, (title, lines) in zip(panels, curves.items(), strict=True):
        for (name, course), look in zip(lines.items(), style.line_looks(len(lines)), strict=True):
            axes.plot(course, label=name, **look)
        axes.set(title=title, xlabel="cycle", ylabel="activation", ylim=(-0.25, 1.1))
        axes.legend(loc="upper center", ncols=3 if len(lines) == 3 else 2)
        axes.label_outer()
    style.caption(figure, "simulated, with twelve three-letter words.")
    return figure


PAPER = Paper(
    title="McClelland & Rumelhart (1981): the interactive activation model",
    specs=("ia_exercises", "ia_reicher", "ia_work", "ia_mave"),
    sections={
        "Six exercises on twelve words": _exercises,
        "Reicher's forced choice, on the 1,200 commonest four-letter words": table_of(
            "ia_reicher", "accuracy"
        ),
        "WOR, and a letter that could be K or R": _work,
        "The neighbours of MAVE": _mave,
    },
    figures={
        "exercises": _exercise_figure,
        "reicher": lambda results: results["ia_reicher"].figure("accuracy"),
        "display": lambda results: ia.display("WOR[KR]:15 ####:25"),
        "work": lambda results: results["ia_work"].figure(table="time_course"),
        "mave": lambda results: results["ia_mave"].figure(table="time_course"),
    },
)
