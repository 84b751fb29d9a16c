import csv
import io
import sys
import unicodedata

import pytest

from hsgcore._util.text import counted, csv_text, escaped, visible_form


def test_every_control_and_direction_character_is_escaped():
    directions = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI", "BN"}
    for character in map(chr, range(sys.maxunicode + 1)):
        category = unicodedata.category(character)
        steers = category != "Cn" and unicodedata.bidirectional(character) in directions
        if steers or category in ("Cc", "Cs", "Zl", "Zp"):
            assert escaped(f"A{character}b").isascii()
            assert escaped(f"A{character}b").isprintable()
    assert escaped("\x1b[2JAda\u200b\n") == r"\x1b[2JAda\u200b\n"


@pytest.mark.parametrize(
    "text",
    [
        "Zoë O'Neil",
        "C:\\photos\\a.jpg",
        "\u0639\u0644\u06cc\u200c\u0631\u0636\u0627",
        "\u0915\u094d\u200d\u0937",
        "\U0001f469\u200d\u2695\ufe0f",
        "\u845b\U000e0100\u3000\u57ce",
    ],
)
def test_ordinary_spellings_are_left_alone(text):
    assert escaped(text) == text


@pytest.mark.parametrize("twin", ["A\u200dda L", "Ada L\u3164", "Ada\u2009L", "\u202eAda  L"])
def test_names_that_look_the_same_have_one_visible_form(twin):
    assert visible_form(twin) == visible_form("Ada L") != visible_form("AdaL")


def test_counts():
    assert counted(1, "image") == "1 image"
    assert counted(0, "image") == "0 images"
    assert counted(1200, "person", "people") == "1,200 people"


def test_text_in_a_spreadsheet_stays_text():
    rows = [{"name": " =1+1"}, {"name": "@a\n", "score": -1.5, "box": (1, 2)}]
    assert list(csv.reader(io.StringIO(csv_text(rows)))) == [
        ["name", "score", "box"],
        ["' =1+1", "", ""],
        [r"'@a\n", "-1.5", "[1, 2]"],
    ]
