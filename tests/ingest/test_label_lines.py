from pathlib import Path

import pytest

from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Columns
from evallake.ingest.readers.labels import ClassReader

LABELS = ["ham", "spam"] * 6


def read(name, line, first="", **columns):
    Path(name).write_text(first + "".join(line.format(label, at) for at, label in enumerate(LABELS)))
    return ClassReader(Columns(**columns)).examples([Source(name)])


@pytest.mark.parametrize(
    "line", ["see you at {1}\t{0}\t\t\n", "see you at {1}\t{0}\n", '"see you at {1}"\t"{0}"\n']
)
def test_the_labels_are_the_last_column(line):
    examples = read("sms.txt", line)
    assert (examples.gold.to_pylist(), examples.inputs[3].as_py()) == (LABELS, "see you at 3")


@pytest.mark.parametrize(("name", "mark"), [("sms.txt", "\t"), ("sms.tsv", "\t"), ("sms.csv", ",")])
def test_labels_before_their_text_have_to_be_named(name, mark):
    line = "{0}" + mark + "see you at {1}\n"
    with pytest.raises(InputError, match="--label-col column_1 or --label-col column_2"):
        read(name, line)
    examples = read(name, line, label="column_1")
    assert (examples.gold.to_pylist(), examples.inputs[3].as_py()) == (LABELS, "see you at 3")


def test_text_after_a_label_may_hold_a_tab():
    assert read("sms.txt", "{0}\tat {1}\n", first="ham\ta\tb\n", label="column_1").inputs[0].as_py() == "a\tb"


def test_labels_between_two_columns_have_to_be_named():
    line = "{1}\t{0}\tsee you at {1}\n"
    with pytest.raises(InputError, match="--label-col column_2 or --label-col column_3"):
        read("sms.txt", line)
    assert read("sms.txt", line, label="column_2").gold.to_pylist() == LABELS
    assert read("sms.txt", "train\tsee you at {1}\t{0}\n").gold.to_pylist() == LABELS


def test_a_first_line_like_a_header_is_refused():
    with pytest.raises(InputError, match='line 1: "kind" may be a header'):
        read("sms.txt", "{0}\n", first="kind\n")
    assert read("sms.txt", "{0}\n", first="kind\n", label="kind").gold.to_pylist() == LABELS
