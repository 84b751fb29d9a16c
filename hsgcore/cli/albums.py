"""The commands that need no gallery: sort, match and embed."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hsgcore._util.text import counted, escaped
from hsgcore.cli import FAILED, SOME_IMAGES_UNUSED
from hsgcore.cli.console import JsonFlag, notice, print_json, print_table, progress_display
from hsgcore.cli.models import choose_aloud
from hsgcore.cli.outputs import Outputs, OverwriteFlag
from hsgcore.cli.recipe_flags import with_recipe_flags
from hsgcore.cli.wording import notice_unused, shown_box, shown_score, shown_threshold

if TYPE_CHECKING:
    from hsgcore.albums import Album

_Sources = Annotated[
    list[str], typer.Argument(metavar="SOURCE", help="Images, folders, lists or array files.")
]


def _rate_flag(meaning: str) -> Any:
    return typer.Option("--false-accept-rate", metavar="FRACTION", help=meaning)


@with_recipe_flags
def sort(
    sources: _Sources,
    into: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="A new folder, to get a sub-folder of copies for each person."
        ),
    ] = None,
    rate: Annotated[
        float | None,
        _rate_flag(
            "The share of pairs of different people that may count as alike. Lower splits more, "
            "and higher joins more. Unset, it is chosen from the album, up to 0.002."
        ),
    ] = None,
    as_json: JsonFlag = False,
    *,
    flags: dict[str, Any],
) -> None:
    """Group the faces of unlabelled photos by person. Your files are never moved or changed."""
    from hsgcore.albums import sort_faces
    from hsgcore.sources import largest_first, sources_of

    listed = sources_of(sources, labelled=False)
    recipe = choose_aloud(flags, largest_first(listed)[0]).arguments
    with progress_display() as progress:
        album = sort_faces(listed, into=into, false_accept_rate=rate, progress=progress, **recipe)
    notice_unused(album.failures, album.skipped)
    if into:
        notice(escaped(f"Wrote {into}. Rename each folder after its person, and then enroll it."))
    if as_json:
        print_json([face.to_dict() for face in album])
    else:
        _print_album(album)
    if album.failures:
        raise typer.Exit(SOME_IMAGES_UNUSED)


def _print_album(album: "Album") -> None:
    people = album.people.values()
    faces = [face for person in people for face in person]
    if any(face.box for face in faces):
        rows = [(face.person, face.path, shown_box(face.box)) for face in faces]
        print_table(["Person", "Image", "Box (left, top, width, height)"], rows)
    else:
        print_table(["Person", "Image"], [(face.person, face.path) for face in faces])
    seen_once = sum(len(person) == 1 for person in people)
    print(
        f"\nSorted {counted(len(faces), 'face')} into {counted(len(people), 'person', 'people')}"
        + (f", {seen_once:,} of them seen only once." if seen_once else ".")
    )


@with_recipe_flags
def match(
    first: Annotated[str, typer.Argument(metavar="IMAGE", help="The photo to compare with.")],
    second: Annotated[str, typer.Argument(metavar="OTHER", help="The photo in question.")],
    rate: Annotated[
        float | None, _rate_flag("The share of strangers that may match; 0.01 if unset.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with status 1 unless it is a match.")
    ] = False,
    as_json: JsonFlag = False,
    *,
    flags: dict[str, Any],
) -> None:
    """Say whether two photos show one person. There is no check that the face is live."""
    from hsgcore.albums.matching import match_faces, one_image

    source = one_image(first)
    recipe = choose_aloud(flags, source).arguments
    answer = match_faces(source, second, false_accept_rate=rate, **recipe)
    for path, faces in zip(answer.paths, answer.face_counts, strict=True):
        if faces > 1:
            notice(escaped(f"{path}: {faces} faces; compared the largest and most central"))
    if as_json:
        print_json(answer.to_dict())
    else:
        photos = escaped(" and ".join(answer.paths))
        score = f"score {shown_score(answer.score, answer.threshold)}"
        if answer:
            print(f"match: {photos} show one person ({score})")
        else:
            print(f"no match: {photos} ({score}; {shown_threshold(answer.threshold)} was needed)")
    if check and not answer:
        raise typer.Exit(FAILED)


@with_recipe_flags
def embed(
    sources: _Sources,
    output: Annotated[Path, typer.Option(metavar="FILE.npz", help="The file to write.")],
    every_face: Annotated[
        bool, typer.Option("--every-face", help="Take all the faces of labelled photos too.")
    ] = False,
    overwrite: OverwriteFlag = False,
    *,
    flags: dict[str, Any],
) -> None:
    """Save each face's features in a NumPy file, which is itself a source.

    It holds the arrays vectors, paths, boxes and, if there are any, identities. A labelled photo
    gives its main face, and any other photo all its faces.
    """
    from hsgcore.albums import embed_faces
    from hsgcore.sources import largest_first, sources_of

    Outputs(sources, overwrite).claim(output, [".npz"])
    listed = sources_of(sources, labelled=False)
    recipe = choose_aloud(flags, largest_first(listed)[0]).arguments
    with progress_display() as progress:
        embeddings = embed_faces(listed, every_face=every_face, progress=progress, **recipe)
    embeddings.save(output)
    notice_unused(embeddings.failures, embeddings.skipped)
    faces, length = embeddings.vectors.shape
    print(escaped(f"Wrote {counted(faces, 'vector')} of {length:,} numbers to {output}."))
    if embeddings.failures:
        raise typer.Exit(SOME_IMAGES_UNUSED)
