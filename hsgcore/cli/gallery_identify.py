"""The commands that name faces: identify and verify."""

from pathlib import Path
from typing import Annotated

import typer

from hsgcore._util.files import written_whole
from hsgcore._util.text import escaped
from hsgcore.cli import FAILED, SOME_IMAGES_UNUSED
from hsgcore.cli.console import JsonFlag, print_json
from hsgcore.cli.gallery_answers import matches_csv, print_matches
from hsgcore.cli.gallery_opening import GalleryArgument, opened
from hsgcore.cli.gallery_pictures import EXPLANATION_ENDINGS, Annotation, write_explanation
from hsgcore.cli.outputs import Outputs, OverwriteFlag
from hsgcore.cli.scheduler import SchedulerFlag
from hsgcore.cli.wording import notice_unused, shown_name, shown_score, shown_threshold

_RateFlag = Annotated[
    float | None,
    typer.Option(
        "--false-accept-rate",
        metavar="FRACTION",
        help="The share of strangers that may get a name, if not the gallery's; 1 names everyone.",
    ),
]
_DetectorFlag = Annotated[
    str | None,
    typer.Option(
        metavar="PLUGIN",
        help="The gallery's detector with other options: yunet:smallest=0.005 finds smaller faces.",
    ),
]
_CANDIDATES = 5


def identify(
    path: GalleryArgument,
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE", help="Images, videos, folders, lists or array files."),
    ],
    top: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="K", help="Candidates for each face: 1, or 5 with --json or --explain."
        ),
    ] = None,
    rate: _RateFlag = None,
    detector: _DetectorFlag = None,
    csv: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Write a row for each face, or track of a video."),
    ] = None,
    annotate: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|FOLDER", help="Save each image or video with its faces boxed and named."
        ),
    ] = None,
    explain: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw why one face got its answer, as PNG, SVG or PDF."),
    ] = None,
    overwrite: OverwriteFlag = False,
    scheduler: SchedulerFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Say who each face in photos or videos is, or that it is unknown."""
    outputs = Outputs([path, *sources], overwrite)
    if csv:
        outputs.claim(csv, [".csv"])
    if explain:
        outputs.claim(explain, EXPLANATION_ENDINGS)
    annotation = Annotation(annotate, outputs) if annotate else None
    top = top or (_CANDIDATES if as_json or explain else 1)
    with opened(path, scheduler) as gallery:
        matches = gallery.identify(
            sources,
            top,
            false_accept_rate=rate,
            detector=detector,
            trace=bool(explain),
            strict=False,
        )
        outputs.protect(each.sample.file for each in [*matches, *matches.failures])
        outputs.protect(match.path for match in matches if match.start is not None)
        if explain:
            write_explanation(matches, gallery.image_identities, explain)
    # The files come first, since a closed pipe, as after `| head`, ends the run.
    if annotation:
        annotation.write(matches)
    if csv:
        with written_whole(csv) as temporary:
            temporary.write_text(matches_csv(matches), encoding="utf-8", newline="")
    notice_unused(matches.failures, matches.skipped)
    if as_json:
        print_json(matches.to_dicts())
    elif matches:
        print_matches(matches)
    if matches.failures:
        raise typer.Exit(SOME_IMAGES_UNUSED)


def verify(
    path: GalleryArgument,
    identity: Annotated[str, typer.Argument(metavar="IDENTITY", help="Who it is claimed to be.")],
    image: Annotated[str, typer.Argument(metavar="IMAGE", help="Its main face is compared.")],
    rate: _RateFlag = None,
    detector: _DetectorFlag = None,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with status 1 unless it is a match.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Say whether an image shows the person named. There is no check that the face is live."""
    with opened(path) as gallery:
        match = gallery.verify(identity, image, false_accept_rate=rate, detector=detector)
    claimed = match.candidates[0].identity
    if as_json:
        print_json(match.to_dict() | {"claimed": claimed, "match": bool(match)})
    else:
        score = f"score {shown_score(match.score, match.threshold)}"
        if match.score < match.threshold:
            score += f"; {shown_threshold(match.threshold)} was needed"
        elif not match:
            score += "; somebody else fits better"
        verdict = f"match: {match.path} is" if match else f"no match: {match.path} is not"
        print(f"{escaped(verdict)} {shown_name(claimed)} ({score})")
    if check and not match:
        raise typer.Exit(FAILED)
