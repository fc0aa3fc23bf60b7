from pathlib import Path

import pytest

from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.readers.labels import ClassReader

LABELS = ["ham", "spam"] * 6


def read(name, line, first=""):
    Path(name).write_text(first + "".join(line.format(label, at) for at, label in enumerate(LABELS)))
    return ClassReader().examples([Source(name)])


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("sms.txt", "{0}\tsee you at {1}\n"),
        ("sms.txt", "see you at {1}\t{0}\t\t\n"),
        ("sms.tsv", "{0}\tsee you at {1}\n"),
        ("sms.csv", "{0},see you at {1}\n"),
        ("sms.txt", "see you at {1}\t{0}\n"),
    ],
)
def test_the_labels_are_the_column_that_repeats(name, line):
    examples = read(name, line)
    assert (examples.gold.to_pylist(), examples.inputs[3].as_py()) == (LABELS, "see you at 3")


def test_text_after_a_label_may_hold_a_tab():
    assert read("sms.txt", "{0}\tat {1}\n", first="ham\ta\tb\n").inputs[0].as_py() == "a\tb"


def test_labels_between_two_columns_need_a_header():
    with pytest.raises(InputError, match="3 columns and no header"):
        read("sms.txt", "{1}\t{0}\tsee you at {1}\n")
    assert read("sms.txt", "train\tsee you at {1}\t{0}\n").gold.to_pylist() == LABELS


def test_a_first_line_like_a_header_is_pointed_out(warnings):
    read("sms.txt", "{0}\n")
    assert not warnings
    read("sms.txt", "{0}\n", first="kind\n")
    assert 'line 1: no other row has the label "kind"' in warnings[0]
