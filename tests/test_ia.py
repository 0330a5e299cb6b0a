import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cogsweep.analysis import load, reproduce
from cogsweep.runners import run
from cogsweep.simcore import get_model, simulate
from cogsweep.simcore.models.ia.font import DEFAULT_FONT

from naive import ia as naive
from support import reference

FONT = dict(zip(DEFAULT_FONT.letters, DEFAULT_FONT.features, strict=True))
SEVEN = {"word": ["sun", "hat", "cat", "bat", "zoo", "fog", "dog"]}
FOUR_LETTERS = {"word_length": 4, "lexicon_size": 1200}


def ia(displays, lexicon=None, columns=(), inputs=(), **settings):
    trials = {"display": displays, **dict(columns)}
    return simulate("ia", inputs={"lexicon": lexicon, "trials": trials, **dict(inputs)}, **settings)


def course(found, **where):
    rows = pd.DataFrame(found["time_course"])
    return rows[(rows[list(where)] == pd.Series(where)).all(axis=1)]


def test_the_font_equals_the_reference():
    font = pd.read_csv(reference("ia_font.csv"), dtype=str)
    assert "".join(font.letter).lower() == DEFAULT_FONT.letters
    assert_array_equal([list(map(int, bits)) for bits in font.bits], DEFAULT_FONT.features)


@pytest.mark.parametrize("number", range(18))
def test_a_trial_of_the_original_program(number):
    case = json.loads(reference("ia_cases.json").read_text())[number]
    traces = pd.read_csv(reference("ia_traces.csv"), keep_default_na=False)
    traces = traces[traces.trial == case["trial"]]
    words, letters = traces[traces.layer == "word"], traces[traces.layer == "letter"]
    positions = letters.position.astype(float).astype(int).astype(str)
    inputs = {
        "lexicon": reference("ia_lexicon_1179.csv"),
        "trials": [{name: case[name] for name in ("display", "position", "target", "foil")}],
        "record_words": list(words.unit.unique()),
        "record_letters": list((letters.unit + positions).unique()),
    }
    spec = {"model": "ia", "inputs": inputs, "fixed": case["fixed"], "record": ["time_course"]}
    result = load(run(spec, "out"))

    row = result.rows().iloc[0]
    for name, expected in case["expected"].items():
        assert (
            pd.isna(row[name])
            if expected is None
            else row[name] == pytest.approx(expected, abs=1e-9)
        )
    found = result.rows("time_course")
    for layer, expected in (("word", words), ("letter", letters)):
        assert_allclose(
            found.activation[found.layer == layer], expected.activation, rtol=0, atol=1e-9
        )


def awkward_parameters(rng, slots):
    """Each is left at its default half of the time. They are chosen to wake sleeping words."""
    options = {
        "feature_excitation": rng.uniform(0.002, 0.02),
        "feature_inhibition": rng.choice([0, 0.005, 0.02]),
        "letter_word_excitation": rng.uniform(0, 0.3),
        "letter_word_inhibition": rng.choice([0, 0.005, 0.3, 5]),
        "word_letter_excitation": rng.uniform(0, 0.6),
        "word_inhibition": rng.choice([0, 0.02, 0.1, 2]),
        "letter_inhibition": rng.uniform(0, 0.1),
        "frequency_gain": rng.choice([0, 0.1, 0.3]),
        "recognition_threshold": rng.uniform(0.05, 0.5),
        "substeps": int(rng.integers(2, 4)),
        "averaging_rate": rng.uniform(0, 1),
        f"input_strength_{rng.integers(slots) + 1}": rng.uniform(0, 2),
        "feedback_threshold": rng.uniform(-0.03, 0.1),
    }
    for layer in ("letter", "word"):
        options |= {
            f"{layer}_decay": rng.uniform(0, 1) ** 2,
            f"{layer}_min": rng.uniform(-0.5, -0.05),
            f"{layer}_max": rng.uniform(0.5, 1.5),
            f"{layer}_rest": rng.uniform(-0.15, 0.03),
            f"{layer}_threshold": rng.uniform(-0.03, 0.1),
        }
    return {name: value for name, value in options.items() if rng.random() < 0.5}


def random_field(rng, words, font, slots):
    """A display's field, and its feature inputs worked out from the definitions."""
    word, text, present, absent = rng.choice(words), "", [], []
    for letter in word.ljust(slots):
        bits, other, mask = font[letter], rng.choice(list("aent")), np.maximum(font["o"], font["x"])
        glyphs = {letter: (bits, 1 - bits)}
        if letter != " " and rng.random() < 0.3:
            glyphs = {
                other: (font[other], 1 - font[other]),
                "#": (mask, 1 - mask),
                "_": (0 * bits, 0 * bits),
                ".": (0 * bits, 0 * bits + 0.2),
                f"[{letter}{other}]": (bits * font[other], (1 - bits) * (1 - font[other])),
            }
        glyph = rng.choice(list(glyphs))
        text += glyph.strip()
        present.append(glyphs[glyph][0])
        absent.append(glyphs[glyph][1])
    cycles = int(rng.integers(1, 14))
    return f"{text}:{cycles}", (np.array(present), np.array(absent), cycles)


@pytest.mark.parametrize("seed", range(250))
def test_sleeping_words_change_nothing(seed):
    rng = np.random.default_rng(seed)
    slots = int(rng.choice([1, 2, 3, 4, 5, 7, 19]))
    lengths = [slots, *rng.integers(1 if seed % 2 else slots, slots + 1, rng.choice([8, 90, 1200]))]
    words = list(dict.fromkeys("".join(rng.choice(list("aeontrsf"), n)) for n in lengths))
    frequency = -rng.random(len(words))
    font = FONT | ({" ": np.zeros(14)} if min(map(len, words)) < slots else {})
    texts, fields = map(
        list, zip(*(random_field(rng, words, font, slots) for _ in range(3)), strict=True)
    )
    target = int(rng.integers(3))
    texts[target] = ">" + texts[target]
    parameters = awkward_parameters(rng, slots)

    def expect(nudge):
        padded = [word.ljust(slots) for word in words]
        return naive.run(font, padded, frequency * nudge, fields, **parameters)

    courses = expect(1)
    # An oscillating network magnifies rounding error, by an amount that a nudge reveals.
    tolerance = 1e-11 + np.abs(expect(1 - 1e-12)[2] - courses[2]).max()
    onset = sum(cycles for *_, cycles in fields[:target])
    threshold = parameters.get("recognition_threshold", 0.7)
    found = ia(
        [" ".join(texts)] * 2,  # the second follows a used workspace
        {"word": words, "scaled_frequency": frequency.tolist()},
        {"position": [1, 1], "target": "aa", "foil": "ee"},
        {"record_words": [words[0], words[-1]], "record_letters": ["E1"]},
        record=["time_course"],
        **parameters,
    )
    for name, expected in naive.measures(courses, onset, 0, 0, 4, threshold).items():
        assert_allclose(found[name][0], expected, rtol=0, atol=100 * tolerance, err_msg=name)
    word, letter = (course(found, condition=1, unit=unit) for unit in (words[-1], "E"))
    recorded = [letter.activation, letter.probability, word.activation, word.probability]
    expected = [courses[0][:, 0, 4], courses[1][:, 0, 4], courses[2][:, -1], courses[3][:, -1]]
    assert_allclose(recorded, expected, rtol=0, atol=100 * tolerance)


@pytest.mark.parametrize("seed", range(25))
def test_a_trial_gives_the_same_bits_beside_any_others(seed):
    rng = np.random.default_rng(seed)
    slots = int(rng.choice([2, 4, 9]))
    words = list(dict.fromkeys("".join(rng.choice(list("aeontrsf"), slots)) for _ in range(400)))
    lexicon = {"word": words, "scaled_frequency": (-rng.random(len(words))).tolist()}
    fields = [[random_field(rng, words, FONT, slots)[0] for _ in range(n)] for n in (0, 1, 2, 2, 3)]
    displays = [" ".join([*some, rng.choice(["", ">"]) + rng.choice(words)]) for some in fields]
    columns = {"position": rng.integers(slots, size=5) + 1, "target": "aeont", "foil": "rsfae"}
    columns["word_level"] = ["on"] * 4 + ["off"]
    points = [
        awkward_parameters(rng, slots)
        if n % 3 and seed % 2
        else {"word_decay": rng.uniform(0, 0.2)}
        for n in range(7)
    ]
    for point in points:
        point |= {"exposure": int(rng.integers(30)), "detection": rng.choice([1, 1, 0.7])}
    defaults = {p.name: p.default for p in get_model("ia").parameters}
    names = {name for point in points for name in point}
    swept = {name: [point.get(name, defaults.get(name, 1.0)) for point in points] for name in names}
    together = ia(displays, lexicon, columns, participants=2, **swept)
    recorded = ia(displays, lexicon, columns, participants=2, record=["time_course"], **swept)
    for number, point in enumerate(points):
        # Recording keeps every letter awake.
        alone = ia(displays, lexicon, columns, participants=2, record=["time_course"], **point)
        for name, values in together.items():
            assert_array_equal(values[:, number], alone[name], err_msg=name)
        found, expected = course(recorded, point=number), course(alone, point=0)
        assert_array_equal(
            found[["activation", "probability"]], expected[["activation", "probability"]]
        )


@pytest.mark.parametrize("words", [["cat"], SEVEN["word"]])
@pytest.mark.parametrize("inhibition", [0.21, 1.5, 5])
def test_a_word_never_inhibits_itself_however_long_the_display(words, inhibition):
    settings = {"word_inhibition": inhibition, "letter_word_excitation": 0.04}
    present = np.array([FONT[letter] for letter in "cot"])
    courses = naive.run(
        FONT, words, np.zeros(len(words)), [(present, 1 - present, 1000)], **settings
    )
    threshold = 0.99 * courses[2].max()
    recording = {"record": ["time_course"], "inputs": {"record_words": ["cat"]}}
    found = ia(
        ["COT:1000"], {"word": words}, recognition_threshold=threshold, **recording, **settings
    )
    expected = naive.measures(courses, 0, 0, 0, 4, threshold)
    for name in ("peak_activation", "time"):
        assert_allclose(found[name][0], expected[name], atol=1e-9)
    assert_allclose(
        course(found, unit="cat").activation, courses[2][:, words.index("cat")], atol=1e-9
    )


def test_a_display_of_no_cycles_is_a_guess():
    found = ia(
        ["SUN:0"], SEVEN, {"position": [1], "target": "s", "foil": "f"}, record=["time_course"]
    )
    assert (found["accuracy"], found["peak_activation"], found["winner"]) == (0.5, 0, None)
    assert found["time_course"]["cycle"].tolist() == [0, 0]


def test_the_exercises_on_seven_words():
    units = {"record_words": ["sun", "hat"], "record_letters": ["O2", "A2", "N3", "T3"]}
    displays = ["SUN", "HAT", "SU[NT]", "AOE", "ZOG", "ZOO", "BOT"]
    found = ia(displays, SEVEN, inputs=units, record=["time_course"])
    for display, unit, cycle, expected in [
        ("SUN", "sun", 10, 0.3654),
        ("HAT", "hat", 10, 0.3340),
        ("SU[NT]", "N", 40, 0.767),
        ("SU[NT]", "T", 40, 0.258),
        ("AOE", "O", 15, 0.4479),
        ("ZOG", "O", 15, 0.6527),
        ("ZOO", "O", 15, 0.7127),
        ("BOT", "A", 40, -0.154),
    ]:
        row = course(found, condition=displays.index(display), unit=unit, cycle=cycle)
        assert row.activation.item() == pytest.approx(expected, abs=5e-4)


def test_recording_changes_no_measure_and_finds_the_most_active_units():
    displays, inputs = ["BAT", "#A#"], {"most_active": 2}
    plain, recorded = (ia(displays, SEVEN, inputs=inputs, record=r) for r in ([], ["time_course"]))
    for name, values in plain.items():
        assert_array_equal(recorded[name], values)
    assert list(course(recorded, condition=0).unit.unique()) == ["B", "A", "T", "bat", "hat"]


def test_with_the_word_level_off_a_letter_gets_no_feedback():
    choice = {"position": [2, 2], "target": "oo", "foil": "aa", "word_level": ["off", "on"]}
    found = ia(["ZOO", "XOX"], SEVEN, choice)
    assert found["accuracy"][0, 0] == found["accuracy"][0, 1]
    assert found["peak_activation"][0, 0] == 0


def test_oscillation_is_flagged_and_a_smaller_step_ends_it():
    found = ia(["#E##:15 ####:25", "READ:15 ####:25"], inputs=FOUR_LETTERS, substeps=[1, 10])
    assert found["oscillating"][0].tolist() == [[1, 0], [0, 0]]


def test_each_feature_is_seen_with_the_chance_given():
    # After one cycle, a letter that is shown stands at feature_excitation times the features seen.
    settings = {"participants": 3000, "detection": 0.3, "record": ["time_course"]}
    found = ia(["SS:1"], {"word": ["no"]}, inputs={"record_letters": ["S1", "S2"]}, **settings)
    seen = course(found, cycle=1).activation.to_numpy().reshape(-1, 2) / 0.005
    assert_allclose(seen.mean(axis=0), 14 * 0.3, atol=0.1)
    assert_allclose(np.cov(seen.T), 14 * 0.3 * 0.7 * np.eye(2), atol=0.25)


def test_a_participant_is_the_same_in_any_run(cut_into):
    inputs = FOUR_LETTERS | {"generate": "words", "items": 20}
    cut_into(3, 2)
    spec = {"model": "ia", "participants": 6, "inputs": inputs, "sweep": {"detection": [1, 0.6]}}
    rows = load(run(spec, "out")).rows(detection=0.6, participant=[0, 1, 2])
    alone = simulate("ia", participants=3, inputs=inputs, detection=0.6)["peak_activation"]
    assert_array_equal(rows.peak_activation, alone.ravel())
    assert (alone[0] != alone[1]).mean() > 0.8


def test_another_alphabet_behaves_as_the_same_shapes_do():
    greek = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβγδεζηθικλμνξοπρστυφχψωϑϕ")
    bits = ["".join(f"{bit:.0f}" for bit in row) for row in FONT.values()]
    font = {"letter": [letter.translate(greek) for letter in FONT], "bits": bits}
    words = {"word": [word.translate(greek) for word in SEVEN["word"]]}
    found = ia(["sun:9 ###:3 bat".translate(greek)], words, inputs={"font": font})
    assert found["time"] == ia(["sun:9 ###:3 bat"], SEVEN)["time"]
    assert found["winner"][0, 0] == "bat".translate(greek)


def test_a_direct_call_matches_headers_as_a_run_does():
    found = ia(["CAT"], {"Word": ["cat", "cot"], "Frequency": [1, 100]})
    expected = ia(["CAT"], {"word": ["cat", "cot"], "scaled_frequency": [-1, 0]})
    assert found["peak_activation"] == expected["peak_activation"]


def test_the_limit_on_steps_holds_for_each_point_by_itself():
    assert ia(["SUN"], SEVEN, exposure=[2000, 60], substeps=[1, 100])["winner"].tolist() == [
        [["sun"]] * 2
    ]


def test_a_winner_that_was_not_shown_is_flagged():
    found = ia(["WORK", "WURK:60", "WOR[KR]", "READ >WORK:1", "XQZJ"], inputs={"word_length": 4})
    assert found["misread"].tolist() == [[False, True, False, True, False]]


def test_every_word_of_the_default_lexicon_is_recognised_as_itself():
    rows = load(run({"model": "ia", "inputs": {"generate": "words"}}, "out")).rows()
    assert len(rows) > 30_000
    assert (rows.winner == rows.trial).mean() >= 0.99


def test_reproduce_ia():
    done = reproduce("ia", "out")
    assert done.text.count("\nholds ") == 12
    assert "FAILS" not in done.text
    assert "after cycle 31, and ends at 0.706" in " ".join(done.text.split())
    reicher = done.results["ia_reicher"]
    assert set(reicher.claims().verdict) == {"holds"}
    # The original program, on its own lexicon.
    at_15 = reicher.summary.query("exposure == 15").accuracy
    assert_allclose(at_15, [0.79, 0.77, 0.685, 0.68], atol=0.01)
