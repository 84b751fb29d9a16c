"""An audit's findings in words, and the commands that would mend them."""

import os
from typing import TYPE_CHECKING

from hsgcore._util.text import escaped
from hsgcore.cli.console import shell_command

if TYPE_CHECKING:
    from hsgcore.gallery import Finding


def described(finding: "Finding") -> str:
    image, name, other = finding.image, f"'{finding.identity}'", f"'{finding.other}'"
    if finding.kind == "same-person":
        sentence = (
            f"{name} and {other} seem to be one person: see {image} and {finding.other_image}"
        )
    elif finding.kind == "duplicate":
        sentence = f"{image} of {name} seems to be a copy of {finding.other_image}"
        if finding.other not in (None, finding.identity):
            sentence += f" of {other}"
    elif finding.other is None:
        sentence = f"{image} is enrolled as {name}, but looks like somebody else"
    else:
        sentence = f"{image} is enrolled as {name}, but looks like {other}"
    return escaped(sentence)


def mending_command(finding: "Finding", gallery: str) -> str:
    gallery = os.path.join(".", gallery) if gallery.startswith("-") else gallery
    if finding.kind == "same-person":
        names = [finding.identity, str(finding.other)]
        end_of_flags = ["--"] if any(name.startswith("-") for name in names) else []
        return shell_command("rename", gallery, "--merge", *end_of_flags, *names)
    remove = shell_command("remove", gallery, "--image", finding.image)
    # An array's row, a video's frame or a photo that is gone cannot be enrolled again by its path.
    if finding.kind == "duplicate" or finding.other is None or not os.path.isfile(finding.image):
        return remove
    enroll = shell_command("enroll", gallery, finding.image, "--identity", finding.other)
    return f"{remove} && {enroll}"
