"""Showing users' text safely: in a terminal, a spreadsheet, a page or a picture."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

# Controls, line breaks, surrogates, the blank Braille cell and Unicode's default ignorables.
_HIDDEN = (
    r"[\x00-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    r"\u2028-\u202e\u2060-\u206f\u2800\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_ARABIC_AND_INDIC = r"[\u0620-\u06ff\u0710-\u07ff\u08a0-\u0dff]"
_EMOJI = r"[\u2190-\u27ff\u2900-\u2bff\U0001f000-\U0001faff]"
# Where these characters choose a letter's or an emoji's shape, they are part of the spelling.
_SHAPING = (
    rf"(?<={_ARABIC_AND_INDIC})[\u200c\u200d](?={_ARABIC_AND_INDIC})"
    rf"|(?<={_EMOJI})(?:\ufe0f?\u200d(?={_EMOJI})|\ufe0f)"
    r"|(?<=[\u3400-\u9fff])[\U000e0100-\U000e01ef]"
)
_SHAPING_OR_HIDDEN = f"(?P<shaping>{_SHAPING})|{_HIDDEN}"
_FORMULA_STARTS = ("=", "+", "-", "@")


def escaped(text: str) -> str:
    """`text` with control, direction and invisible characters written as Python escapes."""
    if text.isascii() and text.isprintable():  # Most runs need not compile the pattern.
        return text
    return re.sub(_SHAPING_OR_HIDDEN, lambda found: found["shaping"] or ascii(found[0])[1:-1], text)


def visible_form(name: str) -> str:
    """A key that is equal for names that differ only in invisible characters or in spacing."""
    return " ".join(unicodedata.normalize("NFC", re.sub(_HIDDEN, "", name)).split())


def counted(count: int, one: str, many: str | None = None) -> str:
    """Such as "1 image" or "1,200 images". Give `many` if the plural is not `one` with an s."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """CSV with a column for every key, in which no spreadsheet takes text for a formula."""
    fullest_first = sorted(rows, key=len)[::-1]
    columns = list(dict.fromkeys(key for row in fullest_first for key in row))
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(key)) for key in columns] for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list | tuple):
        return json.dumps(value)
    if not isinstance(value, str):
        return value
    text = escaped(value)
    # A leading apostrophe keeps a spreadsheet from running the text.
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
