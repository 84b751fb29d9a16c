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
        if finding.other != finding.identity:
            sentence += f" of {other}"
    else:
        sentence = f"{image} is enrolled as {name}, but looks like {other}"
    return escaped(sentence)


def mending_command(finding: "Finding", gallery: str) -> str:
    gallery = os.path.join(".", gallery) if gallery.startswith("-") else gallery
    if finding.kind == "duplicate":
        return shell_command("remove", gallery, "--image", finding.image)
    flags = ["--merge"] if finding.kind == "same-person" else ["--image", finding.image]
    if finding.identity.startswith("-") or finding.other.startswith("-"):
        return shell_command("rename", gallery, *flags, "--", finding.identity, finding.other)
    return shell_command("rename", gallery, finding.identity, finding.other, *flags)
