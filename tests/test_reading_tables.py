"""Files as people save them give the clean file's table, or a message that says why not."""

import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from cogsweep.runners.tables import Wanted, read_table
from cogsweep.simcore import UserError

WANTED = Wanted({"word": "word"}, {"scaled_frequency": "scaled_frequency"})
CLEAN = "word,scaled_frequency,code\ncafé,-0.25,01\nNA,-1,1\n"


def read(content, name="t.csv", **options):
    return read_table(
        name, content.encode() if isinstance(content, str) else content, WANTED, **options
    )


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


ROWS = [["word", "scaled_frequency", "code"], ["café", -0.25, "01"], ["NA", -1, 1]]
FORMS = {
    "clean.csv": CLEAN,
    "tabs.txt": CLEAN.replace(",", "\t"),
    "semicolons.csv": CLEAN.replace(",", ";").replace(".", ","),
    "excel hint.csv": "sep=;\r\n" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
    "old mac.csv": CLEAN.replace("\n", "\r"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows.csv": CLEAN.encode("cp1252"),
    "title.csv": "Word, and other things, that, we, counted\n\n" + CLEAN,
    "empty rows.csv": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "headers.csv": CLEAN.replace("word,scaled_frequency", " WORD ,Scaled Frequency"),
    "spaces.csv": CLEAN.replace(",", " , "),
    "trailing commas.csv": CLEAN.replace("\n", ",,\n"),
    "joined.csv": CLEAN.replace("NA", "word,scaled_frequency,code\nNA"),
    "from R.csv": '"","word","scaled_frequency","code"\n"1","café",-0.25,"01"\n"2","NA",-1,"1"\n',
    "write.table.txt": CLEAN.replace("café", "1,café").replace("NA", "2,NA").replace(",", "\t"),
    "typed.txt": "STRING\tFLOAT\tSTRING\n" + CLEAN.replace(",", "\t"),
    "book.xlsx": workbook(notes=[["about"]], words=[["A title"], [], *ROWS]),
    "frame.parquet": pd.DataFrame(ROWS[1:], columns=ROWS[0]).astype({"code": str}).to_parquet(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_table(name):
    table = read(FORMS[name], name)
    assert list(table.columns) == ROWS[0]
    assert table.text("word") == ["café", "NA"]
    assert table.numbers("scaled_frequency").tolist() == [-0.25, -1]
    assert table.typed("code").tolist() == ["01", "1"]


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (",", ['"1,234"', "1.234", "NA", "1e3"], [1234, 1.234, np.nan, 1000]),
        (";", ["1.234,5", "1.234", "0,125"], [1234.5, 1234, 0.125]),
        ("\t", ["1.234", "12.5", "None"], [1.234, 12.5, np.nan]),
        ("\t", ["1 234", "\N{MINUS SIGN}2"], [1234, -2]),
    ],
)
def test_numbers(separator, cells, expected):
    text = "".join(f"word{separator}{cell}\n" for cell in ["n", *cells])
    assert_array_equal(read(text).numbers("n"), expected)


def test_a_cell_may_hold_a_line_break():
    table = read('word,note\na,"two\nlines"\nb,\n')
    assert (table.text("word"), table.rows.tolist()) == (["a", "b"], [2, 3])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "t.csv",
            "word;n\na;1,234\n",
            "row 2: n '1,234' could be a decimal or a number of thousands",
        ),
        ("t.csv", "word,n\na,1\nb,1,5\n", "row 3: it has 3 cells and the header has 2"),
        ("t.csv", "word,n\na,many\n", "row 2: n must be a number, not 'many'"),
        ("t.csv", "word,n\na,1\nb,2\nTotal,3\n", "row 4: this row totals the n of those above"),
        ("t.csv", "word,n\na,inf\n", "must be a number"),
        ("t.csv", 'word,n\n"a,1\nb,2\nc,3\n', "row 2: a quotation mark is opened here"),
        ("t.csv", "item,n\na,1\n", "has no column 'word'; its header seems to be 'item', 'n'"),
        ("t.csv", "able\ncake\nword\nwork\n", "row 3: this could be the header, or data"),
        ("t.csv", "spelling,n\nthe,9\nword,3\nwork,1\n", "row 3: this could be the header"),
        ("t.csv", "word,Word\na,b\n", "two columns called 'Word'"),
        ("t.csv", b"\x89PNG\0\0\0", "not a text table"),
        ("t.xlsx", b"word", "not an Excel workbook"),
        ("t.xlsx", workbook(a=ROWS, b=ROWS), "choose one of the sheets a, b"),
        ("t.xls", b"", "save this as CSV or .xlsx"),
        ("t.parquet", b"word", "not a Parquet file"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_an_unclear_file_is_refused_with_the_cause(name, content, message):
    with pytest.raises(UserError, match=re.escape(message)):
        read(content, name).numbers("n")


def test_data_that_names_columns_is_not_taken_for_the_header():
    assert read("word,type\nread,x\nscaled frequency,word\ncake,x\n").rows.tolist() == [2, 3, 4]


def test_a_carried_column_of_unclear_numbers_gets_a_note(caplog):
    assert read("word\trt\na\t1.234\n").typed("rt").tolist() == ["1.234"]
    assert "could be a decimal" in caplog.text


def test_a_sheet_can_be_named():
    assert len(read(workbook(a=ROWS, b=ROWS[:2]), "t.xlsx", sheet="b")) == 1


@pytest.mark.parametrize("place", [98, 99, 100, 250])
def test_oddities_are_found_in_any_batch_of_rows(place):
    def with_row(row):
        rows = [f"w{n},-0.5" for n in range(300)]
        return read("\n".join(["word,scaled_frequency", *rows[:place], row, *rows[place:]]))

    for harmless in ("", " , ", "word,scaled_frequency", "\ufeffWORD,Scaled_Frequency"):
        assert with_row(harmless).text("word") == [f"w{n}" for n in range(300)]
    for wrong, cause in (("a,b,c", "it has 3 cells"), ('"a,-1', "a quot"), ("a,b", "scaled_fr")):
        with pytest.raises(UserError, match=f"row {place + 2}: {cause}"):
            with_row(wrong).numbers("scaled_frequency")


def test_an_unclosed_quotation_mark_in_a_long_file_is_named():
    with pytest.raises(UserError, match="row 2: a quotation mark is opened"):
        read('word,code\n"a,1\n' + "b,2\n" * 50_000)
