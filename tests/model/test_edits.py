"""Edits keep every other line as it is."""

import pytest

from moorage.core.problems import MoorageError
from moorage.edit.yaml_text import YamlText
from moorage.source.document import parse_document


def edited(text, method, *args):
    document = YamlText(parse_document("file.yaml", text.encode()))
    getattr(document, method)(*args)
    return str(document)


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ("", ("set", ("api",), {"tag": "1.10"}), 'api: {tag: "1.10"}\n'),
        ("# ü\na: {x: ü}  # why\nb: 2", ("set", ("a",), {"x": 1}), "# ü\na: {x: 1}  # why\nb: 2\n"),
        (
            "a:\r\n    x: 1  # one\r\n# b\r\nb: 2\r\n",
            ("set", ("a", "y"), "no"),
            'a:\r\n    x: 1  # one\r\n    "y": "no"\r\n# b\r\nb: 2\r\n',
        ),
        ("a:\n  x: 1\nb: 2\n", ("set", ("a",), 3), "a: 3\nb: 2\n"),
        ("a:  # later\nb: 2\n", ("set", ("a", "x", "z"), 1), "a:  # later\n  x:\n    z: 1\nb: 2\n"),
        ("a: {}\n", ("set", ("a", "x"), 1), "a:\n  x: 1\n"),
        ("{}\n", ("set", ("a",), 1), "a: 1\n"),
        ("a: {x: {}}\n", ("set", ("a", "x", "z"), 1), "a: {x: {z: 1}}\n"),
        ("a:\n  s: |\n    text\n\nb: 1\n", ("set", ("a", "t"), 1), "a:\n  s: |\n    text\n  t: 1\n\nb: 1\n"),
        ("a: [x]  # list\n", ("append", ("a",), "z"), "a: [x, z]  # list\n"),
        ("a:\n  - x  # first\nb: 1\n", ("append", ("a",), "z"), "a:\n  - x  # first\n  - z\nb: 1\n"),
        ("a: 1\n", ("append", ("b",), "z"), "a: 1\nb: [z]\n"),
        ("a: [x, w, z]\n", ("remove", ("a", 1)), "a: [x, z]\n"),
        ("a: {x: 1, z: 2}\n", ("remove", ("a", "z")), "a: {x: 1}\n"),
        ("a:\n  x:\n    deep: 1\n  # about z\n  z: 2\n", ("remove", ("a", "x")), "a:\n  # about z\n  z: 2\n"),
        ("a:  # ours\n  x: 1\n  # later\nb: 2\n", ("remove", ("a", "x")), "a: {}  # ours\n  # later\nb: 2\n"),
        ("a: {x: 1}\n", ("remove", ("a", "x")), "a: {}\n"),
        ("a: [\n  x,  # X\n  z  # Z\n]\n", ("remove", ("a", 1)), "a: [\n  x,  # X\n]\n"),
        ("a:\n  x: 1\n  # z: 2\n# end\n", ("set", ("b",), 1), "a:\n  x: 1\n  # z: 2\nb: 1\n# end\n"),
        ("a: &s {x: 1, z: 2}\nb: *s\n", ("remove", ("a", "x"), ("b", "x")), "a: &s {z: 2}\nb: *s\n"),
    ],
)
def test_edit(before, edit, after):
    assert edited(before, *edit) == after


def test_text_stays_text():
    hostile = "x}\nb: {c: 'd\" #"
    assert parse_document("f", edited("a: 1\n", "set", ("a",), hostile).encode()).data == {"a": hostile}


def test_an_edit_that_an_anchor_would_spread_is_refused():
    with pytest.raises(MoorageError, match="edit it by hand"):
        edited("a: &shared {tag: x}\nb: *shared\n", "set", ("b", "tag"), "z")
