"""People's files, as experiment software writes them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from cogsweep.simcore import UserError

from support import fitted

SECOND = {-0.5: 1, 10.25: 2, 20.5: 4}
TRIALS = pd.DataFrame(
    [
        (who, vot, "p" if trial < count else "b")
        for who in ("01", "1", "NA")
        for vot, count in SECOND.items()
        for trial in range(5)
    ],
    columns=["listener", "vot", "key"],
)
DATA = {"features": ["vot"], "response": "key", "by": ["listener"]}


def fit_of(file, **data):
    return fitted(DATA | {"file": file} | data, {"it": "logistic"})


def assert_clean(result):
    rows = result.predictions.query("response == 'p'")
    assert rows.iloc[:, 0].tolist() == np.repeat(["01", "1", "NA"], 3).tolist()
    assert rows[["vot", "count", "n"]].to_numpy().tolist() == [[*x, 5] for x in SECOND.items()] * 3


def messy():
    """With instruction rows, timeouts, practice and many unused columns."""
    more = [("01", None, "space"), ("1", 10.25, "None"), ("1", 10.25, None), ("NA", 20.5, "NA")]
    rows = pd.concat([pd.DataFrame(more, columns=TRIALS.columns), TRIALS]).assign(phase="test")
    rows = pd.concat([TRIALS[:3].assign(phase="practice", vot="demo"), rows])
    return (
        rows.reset_index(drop=True)
        .assign(**{f"unused{n}": "x, y" for n in range(30)})
        .rename(columns=str.upper)
    )


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("psychopy.csv", lambda rows, path: rows.to_csv(path, index=False, encoding="utf-8-sig")),
        ("r.csv", lambda rows, path: rows.to_csv(path, quoting=1)),
        ("spaces.txt", lambda rows, path: rows.to_csv(path, sep=" ", quoting=1, index_label=False)),
        ("excel.xlsx", lambda rows, path: rows.to_excel(path, index=False, startrow=2)),
        ("frame.parquet", lambda rows, path: rows.astype("string").to_parquet(path)),
        (
            "german.csv",
            lambda rows, path: path.write_text(rows.to_csv(sep=";").replace(".", ",")),
        ),
        (
            "eprime.txt",
            lambda rows, path: path.write_text("Export\n" + rows.to_csv(sep="\t"), "utf-16"),
        ),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_every_export_gives_the_clean_result(name, save):
    save(messy(), Path(name))
    result = fit_of(name, where={"phase": "test"})
    assert_clean(result)
    notes = " ".join(result.manifest.notes)
    for note in (
        "3 rows where phase is 'practice'",
        "3 rows with no response",
        "1 row with no vot",
        "b (24), p (21)",
    ):
        assert note in notes
    assert (result.path / "inputs" / f"data{Path(name).suffix}").read_bytes() == Path(
        name
    ).read_bytes()


def test_a_dataframe_in_any_order_gives_the_same_fit():
    assert_clean(plain := fit_of(TRIALS))
    shuffled = fit_of(TRIALS.sample(frac=1, random_state=0))
    assert_frame_equal(shuffled.estimates, plain.estimates, check_exact=True)


def test_a_folder_of_files_with_numbered_keys():
    Path("data").mkdir()
    for number, (who, rows) in enumerate(TRIALS.groupby("listener")):
        keys = rows.key.map({"b": 1, "p": 2}).astype(float if number else int)  # as pandas writes
        rows.assign(key=keys)[["key", "vot"][:: 1 if number else -1]].to_csv(
            f"data/{who}", index=False
        )
    assert_clean(fit_of("data/*", by=["source_file"], labels={1: "b", 2: "p"}))
    with pytest.raises(UserError, match=r'is a folder; name its files, as in file = "data/\*.csv"'):
        fit_of("data")
    Path("data/aborted").write_text("vot\n1\n")
    with pytest.raises(UserError, match="aborted has no column 'key'"):
        fit_of("data/*", by=["source_file"])


def test_counterbalanced_keys_in_trials_and_in_counts():
    swapped = TRIALS.listener == "1"
    rows = TRIALS.assign(key=np.where((TRIALS.key == "b") ^ swapped, "f", "j"), order=swapped + 1)
    labels = {"order": {"1": {"f": "b", "j": "p"}, "2": {"f": "p", "j": "b"}}}
    assert_clean(fit_of(rows, labels=labels))
    counts = pd.crosstab([rows.listener, rows.order, rows.vot], rows.key).reset_index()
    assert_clean(fit_of(counts, labels=labels, response=None, counts={"f": "f", "j": "j"}))
    with pytest.raises(
        UserError, match="row 16: labels does not say what applies where order is '2'"
    ):
        fit_of(rows, labels={"order": {"1": labels["order"]["1"]}})


def test_responses_that_differ_in_case_are_refused_until_labels_decides():
    rows = TRIALS.assign(key=TRIALS.key.where(TRIALS.index != 0, "P"))
    for labels in ({}, {"p": "voiceless"}):
        with pytest.raises(UserError, match="differ only in letter case"):
            fit_of(rows, labels=labels)
    assert_clean(fit_of(rows, labels={"P": "p"}))
    assert fit_of(rows, labels={"P": "P"}).manifest.responses == ["b", "P", "p"]


def test_na_is_a_syllable_and_labels_can_keep_or_drop_a_response():
    rows = TRIALS.assign(key=TRIALS.key.map({"b": "ma", "p": "na"}))
    assert fit_of(rows).manifest.responses == ["ma", "na"]
    rows = pd.concat([TRIALS.replace({"key": {"p": "None"}}), TRIALS[:2].assign(key="escape")])
    assert_clean(fit_of(rows, labels={"None": "p", "escape": ""}))


def test_features_in_a_second_table_with_a_missing_formant():
    sounds = {vot: f"s{place}.wav" for place, vot in enumerate(SECOND)}
    Path("praat.Table").write_text(
        "sound\tVOT\n"
        + "".join(f"{name}\t{vot}\n" for vot, name in sounds.items())
        + "bad\t--undefined--\n"
    )
    rows = TRIALS.assign(sound=TRIALS.vot.map(sounds)).drop(columns="vot")
    rows = pd.concat([rows, rows[:2].assign(sound="bad")])
    result = fit_of(rows, stimuli="praat.Table", stimulus="sound")
    assert_clean(result)
    assert result.predictions.sound[:6:2].tolist() == list(sounds.values())
    assert "Left out 2 rows with no vot (first: data, row 46)." in result.manifest.notes
    with pytest.raises(UserError, match=r"row 46: .* did you mean 's0.wav'"):
        fit_of(rows.replace("bad", "s0.wv"), stimuli="praat.Table", stimulus="sound")


def test_gcm_stores_each_studied_stimulus_once_and_no_transfer_item():
    rows = [
        *[("s1", "train", 0, "f", "f")] * 3,
        *[("s1", "train", 4, "j", "None")] * 2,
        *[("s1", "train", 2, key, "f") for key in "fjjj"],
        *[("s2", "train", x, key, "f") for x, key in ((1, "f"), (3, "j"))],
        *[(who, "test", x, "j", key) for who in ("s1", "s2") for x in (1, 9) for key in "fj"],
    ]
    data = {
        "file": pd.DataFrame(rows, columns=["who", "phase", "x", "correct", "key"]),
        "features": "x",
        "response": "key",
        "by": "who",
        "where": {"phase": "test"},
        "labels": {"f": "A", "j": "B"},
        "category": "correct",
        "train": {"phase": "train"},
    }
    studied = fitted(data, {"line": "logistic", "it": "gcm"}).studied
    assert studied.drop(columns="candidate").to_numpy().tolist() == [
        ["s1", 0, "A", 1],
        ["s1", 2, "A", 0.25],
        ["s1", 2, "B", 0.75],
        ["s1", 4, "B", 1],
        ["s2", 1, "A", 1],
        ["s2", 3, "B", 1],
    ]


def test_a_category_column_that_could_hold_keys_or_categories_is_refused():
    rows = TRIALS.assign(category=np.where(TRIALS.vot > 5, "p", "b"))
    swap = {"01": {"b": "p", "p": "b"}, "1": {"b": "b"}, "NA": {"b": "b"}}
    with pytest.raises(UserError, match="unclear whether the column holds keys or categories"):
        fitted(DATA | {"file": rows, "labels": {"listener": swap}}, {"it": "gcm"})


def test_labels_can_mark_transfer_items_and_need_not_all_occur():
    rows = TRIALS.assign(category=TRIALS.vot.map({-0.5: "b", 10.25: "transfer", 20.5: "p"}))
    result = fitted(DATA | {"file": rows, "labels": {"transfer": "", "escape": ""}}, {"it": "gcm"})
    assert result.studied.vot.tolist() == [-0.5, 20.5] * 3


def edited(column, row, value):
    rows = TRIALS.astype(object)
    rows.loc[row, column] = value
    return rows


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            {"features": ["vott"]},
            "seems to be 'listener', 'vot', 'key'. Did you mean 'vot'?",
        ),
        ({"where": {"listener": ["N/A"]}}, "where: unknown listener 'N/A'; did you mean 'NA'?"),
        ({"file": edited("vot", 3, "ten")}, "row 4: vot must be a number, not 'ten'"),
        ({"file": edited("listener", 3, None)}, "row 4: listener is empty"),
        ({"file": edited("listener", 3, "na")}, "listener has both"),
        ({"log": ["vot"]}, "row 1: vot must be above 0"),
        ({"where": {"key": "b"}}, "from 2 to 100 different responses, and these data have 1"),
        ({"labels": {"f": "b"}}, "labels: unknown response 'f'"),
        ({"counts": {"b": "vot", "p": "listener"}, "response": None}, "row 1: vot must be a count"),
        (
            {
                "file": {"listener": [1], "vot": [1], "b": [2], "p": [None]},
                "response": None,
                "counts": {"b": "b", "p": "p"},
            },
            "row 1: p is missing; write 0",
        ),
        ({"counts": {"b": "vot"}}, "give one of response"),
        ({"by": ["vot"]}, "named twice"),
        ({"by": ["status"]}, "have their own column 'status'"),
        ({"file": "nowhere/*.csv"}, "no file matches"),
        ({"respons": "key"}, "did you mean 'response'?"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_mistakes_name_their_cause(data, message):
    with pytest.raises(UserError, match=re.escape(message)):
        fit_of(**{"file": TRIALS} | data)


def test_a_totals_row_is_refused_though_its_label_is_in_no_column_that_is_read():
    Path("counts.csv").write_text(
        "step,vot,b,p\none,0,9,1\ntwo,20,5,5\nthree,40,2,8\nTotal,60,16,14"
    )
    with pytest.raises(UserError, match="row 5: this row totals"):
        fitted(
            {"file": "counts.csv", "features": ["vot"], "counts": {"b": "b", "p": "p"}},
            {"it": "slp"},
        )


def test_the_files_of_broken_off_experiments():
    TRIALS.to_csv("1.csv", index=False)
    Path("2.csv").touch()
    assert_clean(result := fit_of("*.csv"))
    assert "Left out 2.csv, which is empty." in result.manifest.notes
    Path("3.csv").write_text("listener,instructions\n4,space\n")
    with pytest.raises(UserError, match=r"3.csv has no column.*move it away"):
        fit_of("*.csv")
