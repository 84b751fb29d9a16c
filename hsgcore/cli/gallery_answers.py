"""What `hsg identify` found, as a table and as rows for a spreadsheet."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from hsgcore._util.text import counted, csv_text
from hsgcore.cli.console import print_table
from hsgcore.cli.wording import shown_box, shown_name, shown_score, shown_threshold

if TYPE_CHECKING:
    from hsgcore.gallery import Match

_CSV_HEADER = (
    "path,face,start,end,identity,known,nearest,score,threshold,repeated,left,top,width,height"
)
_MOST_PEOPLE_LISTED = 50


def by_file(matches: Sequence["Match"]) -> list[list["Match"]]:
    """The faces of each image, and the tracks of each video."""

    def file_of(match: "Match") -> object:
        return id(match.sample) if match.start is None else match.path

    return [list(faces) for _, faces in groupby(matches, file_of)]


def print_matches(matches: Sequence["Match"]) -> None:
    """A table with only the columns that say something, and then who was seen."""
    numbers = _face_numbers(matches)
    has_tracks = any(match.start is not None for match in matches)
    columns: dict[str, Sequence[object]] = {
        "File" if has_tracks else "Image": [match.path for match in matches]
    }
    if max(numbers) > 1:
        columns["Face"] = numbers
    if has_tracks:
        columns["Start (s)"] = [_seconds(match.start) for match in matches]
        columns["End (s)"] = [_seconds(match.end) for match in matches]
    columns["Identity"] = [shown_name(match.identity) for match in matches]
    columns["Score"] = [shown_score(match.score, match.threshold) for match in matches]
    if any(match.box for match in matches):
        columns["Box (left, top, width, height)"] = [shown_box(match.box) for match in matches]
    if len(matches[0].candidates) > 1:
        columns["Candidates"] = [_candidates(match) for match in matches]
    if any(notes := [_note(match) for match in matches]):
        columns["Note"] = notes
    print_table(list(columns), zip(*columns.values(), strict=True))
    print(f"\n{_who_was_seen(matches)}")


def matches_csv(matches: Sequence["Match"]) -> str:
    """A row for each face or track. A stranger's `identity` is empty, and `known` is false."""
    rows = list(map(_csv_row, matches, _face_numbers(matches)))
    return csv_text(rows) if rows else f"{_CSV_HEADER}\r\n"


def _csv_row(match: "Match", number: int) -> dict[str, Any]:
    cells = match.to_dict()
    cells |= cells["box"] or {}
    cells |= {"face": number, "known": bool(match), "nearest": match.candidates[0].identity}
    return {column: cells.get(column) for column in _CSV_HEADER.split(",")}


def _face_numbers(matches: Sequence["Match"]) -> list[int]:
    """As `enroll --face` takes them."""
    return [
        face.track.number if face.track else place
        for faces in by_file(matches)
        for place, face in enumerate(faces, 1)
    ]


def _seconds(time: float | None) -> str:
    return "-" if time is None else f"{time:.1f}"


def _candidates(match: "Match") -> str:
    return ", ".join(
        f"{shown_name(candidate.identity)} {shown_score(candidate.score, match.threshold)}"
        for candidate in match.candidates
    )


def _note(match: "Match") -> str:
    if not match:
        nearest = shown_name(match.candidates[0].identity)
        return f"nearest is {nearest}; {shown_threshold(match.threshold)} was needed"
    return "this name is given twice in this photo" if match.repeated else ""


def _who_was_seen(matches: Sequence["Match"]) -> str:
    seen = Counter(match.identity for match in matches if match.identity is not None)
    people = [
        shown_name(name) if count == 1 else f"{shown_name(name)} ({count:,} times)"
        for name, count in sorted(seen.most_common(_MOST_PEOPLE_LISTED))
    ]
    if len(seen) > len(people):
        people.append(f"and {len(seen) - len(people):,} more")
    line = f"Seen: {', '.join(people) or 'nobody who is enrolled'}."
    if strangers := len(matches) - seen.total():
        line += f" {counted(strangers, 'face is', 'faces are')} unknown."
    return line
