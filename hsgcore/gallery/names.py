"""Finding enrolled names, and keeping new ones distinct from them."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from hsgcore._util.text import escaped, visible_form
from hsgcore.errors import InputError
from hsgcore.gallery.contents import Contents
from hsgcore.gallery.errors import GalleryError
from hsgcore.sources import clean_identity

_MOST_NAMES_SEARCHED_FOR_A_HINT = 20_000


def enrolled_label(contents: Contents, identity: object) -> int:
    """The label of an identity that must be in the gallery."""
    name, names = clean_identity(str(identity)), list(contents.names)
    if name in names:
        return names.index(name)
    looks = visible_form(name).casefold()
    nearest = [other for other in names if visible_form(other).casefold() == looks]
    nearest = nearest or get_close_matches(name, names[:_MOST_NAMES_SEARCHED_FOR_A_HINT], n=1)
    hint = f" Did you mean {quoted(nearest[0])}?" if nearest else ""
    raise GalleryError(f"{quoted(name)} is not enrolled in {contents.tables.path}.{hint}")


def refuse_lookalikes(given: Iterable[str], enrolled: Collection[str]) -> None:
    """A new name must be visible, and look unlike each enrolled name and each other new one."""
    known = set(enrolled)
    new = [name for name in dict.fromkeys(given) if name not in known]
    names_by_looks = {visible_form(name): name for name in enrolled} if new else {}
    for name in new:
        looks = visible_form(name)
        if not looks:
            raise InputError(f"the name {quoted(name)} is empty, or shows as empty")
        if (other := names_by_looks.setdefault(looks, name)) != name:
            raise InputError(
                f"the name {quoted(name)} differs from {quoted(other)} only in invisible "
                "characters or in spacing. Use one spelling, or names that can be told apart."
            )


def quoted(name: str) -> str:
    return escaped(repr(name))
