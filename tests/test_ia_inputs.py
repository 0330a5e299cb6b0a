"""Lexicons, trials and generated stimuli."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cogsweep import data
from cogsweep.analysis import load
from cogsweep.analysis.figures.ia import display
from cogsweep.runners import run
from cogsweep.runners.study import build_study
from cogsweep.simcore import UserError
from cogsweep.simcore.models.ia.stimuli import Stimuli

WORDS = "word,frequency\nread,10\nroad,1\n"


def spec(lexicon=WORDS, trials="display\nREAD\n", **inputs):
    Path("words.csv").write_text(lexicon, "utf-8")
    Path("trials.csv").write_text(trials, "utf-8")
    return {"model": "ia", "inputs": {"lexicon": "words.csv", "trials": "trials.csv"} | inputs}


def frequencies(given):
    lexicon = build_study(given).design.data.lexicon
    return dict(zip(lexicon.words, lexicon.scaled_frequency, strict=True))


def test_frequencies_are_added_and_scaled(caplog):
    lexicon = "word,frequency\nNull,60\nnull,40\nnan,10\ntrue,1\nNone,0\nit's,5000\n"
    assert frequencies(spec(lexicon)) == pytest.approx(
        {"null": 0, "nan": -0.5, "true": -1, "none": -1}
    )
    assert 'lacks: 1, such as "it\'s"' in caplog.text


def test_selection_by_length_and_count_comes_before_scaling():
    lexicon = "word,frequency\nthe,999\nrare,1\nread,100\nroad,10\n"
    assert frequencies(spec(lexicon, word_length=4, lexicon_size=2)) == {"read": 0, "road": -1}


def test_a_subtlex_style_list_and_a_note_if_its_counts_go_unused(caplog):
    given = spec("Word\tFREQcount\tLg10WF\nread\t100\t2.0\nroad\t1\t0.3\n")
    assert frequencies(given) == {"read": 0, "road": 0}
    assert "has no frequency column" in caplog.text
    given["inputs"]["lexicon"] = {"file": "words.csv", "word": "Word", "frequency": "FREQcount"}
    assert frequencies(given) == {"read": 0, "road": -1}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"trials": "display\nREAD\nREADS"}, "trials.csv, row 3: READS has 5 positions"),
        ({"trials": "display\nREAD:5 ###"}, "trials.csv, row 2: ### has 3 positions"),
        ({"trials": "display\n\nRE4D"}, "trials.csv, row 3: the font has no letter '4'"),
        ({"trials": "display\nREAD:1.5"}, "whole cycles"),
        ({"trials": "display\nREA[DT"}, "should enclose letters"),
        ({"trials": "display\nREA{10}"}, "should hold 14 features"),
        ({"trials": "display\n>READ >ROAD"}, "only one field"),
        ({"trials": "display\nREAD:999999"}, "past the limit"),
        (
            {"trials": "display,position,target,foil\nREAD,5,E,O"},
            "row 2: position must be from 1 to 4",
        ),
        ({"trials": "display,position,target,foil\nREAD,2,E,"}, "a position, a target and a foil"),
        ({"trials": "display,position,target,foil\nREAD,2,E,e"}, "the same letter"),
        ({"trials": "display,word_level\nREAD,of"}, "row 2: word_level must be on or off"),
        ({"trials": "display,trial\nREAD,a\nROAD,a"}, "row 3: the label 'a' is also on row 2"),
        ({"trials": "display,x\n,1"}, "no rows with a display"),
        (
            {"lexicon": WORDS + "reed,-3"},
            "words.csv, row 4: the frequency of 'reed' must be 0 or more",
        ),
        ({"lexicon": WORDS + "reed,"}, "words.csv, row 4"),
        ({"lexicon": "word,scaled_frequency\nread,0.5"}, "must be -1 to 0"),
        ({"lexicon": "word,frequency\n"}, "words.csv has no words"),
        ({"lexicon": ""}, "words.csv is empty"),
        ({"word_length": 9}, "no words with word_length = [9]"),
        ({"generate": "words"}, "either trials"),
        ({"record_words": ["rid"]}, "'rid' is not in the lexicon"),
        ({"record_letters": ["E5"]}, "a position from 1 to 4"),
        ({"font": [{"letter": "a", "bits": "10"}, {"letter": "b", "bits": 1}]}, "drops leading 0s"),
    ],
)
def test_a_mistake_names_its_file_row_and_cause(files, message):
    with pytest.raises(UserError, match=re.escape(message)):
        run(spec(**files), "out")
    assert not Path("out").exists()


def test_carried_columns_reach_the_rows_the_table_and_a_scatter():
    simulated = "trial,display,rt,accuracy\n01,READ,500,1\nNA,ROAD,600.5,0\nx,XXXX,,1\n"
    result = load(run(spec(trials=simulated), "out"))
    rows = result.rows()
    assert rows.trial.tolist() == ["01", "NA", "x"]
    assert rows.trial_accuracy.tolist() == [1, 0, 1]
    assert result.format().splitlines()[2].split()[:3] == ["01", "READ", "read"]
    assert result.table().rt[:2].tolist() == [500, 600.5]
    dots = result.figure("time", against="rt").axes[0].collections[0].get_offsets()
    assert_allclose(dots, np.c_[[500, 600.5], rows.time[:2]])
    assert Path("out/inputs/trials.csv").read_text() == simulated


def test_the_time_course_figure_draws_the_recorded_values():
    given = spec(trials="display\nREAD\nROAD", record_words=["read"]) | {"record": ["time_course"]}
    result = load(run(given, "out"))
    (line,) = result.figure(table="time_course", trial=2).axes[0].lines
    assert result.figure(table="time_course", display="ROAD").axes[0].get_title() == "2: ROAD"
    assert_allclose(line.get_ydata(), result.rows("time_course", trial="2").activation)


def test_the_picture_of_a_display_shows_each_letters_segments():
    (letter,) = display("T").axes[0].collections
    lit = np.array(letter.get_segments())[np.array(letter.get_linewidths()) > 2]
    assert_allclose(lit.mean(axis=1), [(1, 3), (1, 2.25), (1, 0.75)])  # the top bar and the stem


def test_generated_stimuli_are_matched():
    words = [word for word in data.columns("lexicon.csv")["word"] if len(word) in (4, 5)]
    trials = pd.DataFrame(Stimuli(words, seed=2).forced_choice(40))
    assert trials.equals(pd.DataFrame(Stimuli(words, seed=2).forced_choice(40)))
    assert (trials.groupby(["pair", "position", "target", "foil"]).context.nunique() == 4).all()
    for row in trials.itertuples():
        shown = row.display.split()[0]
        with_foil = shown[: row.position - 1] + row.foil + shown[row.position :]
        assert shown[row.position - 1] == row.target
        assert (shown in words) == (with_foil in words) == (row.context == "word")


def test_neighbours_differ_in_exactly_one_letter():
    stimuli = Stimuli(["cat", "bat", "cot", "cats", "dog"])
    assert [stimuli.neighbours(string) for string in ("cat", "bot", "dog")] == [2, 2, 0]
