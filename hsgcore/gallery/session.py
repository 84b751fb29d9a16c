"""An open gallery: its file, its caller's choices, and what is kept from one call to the next."""

import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hsgcore._util.threads import Progress
from hsgcore.engine import Engine
from hsgcore.errors import RecipeError, argument
from hsgcore.features.choice import RECIPE_KEYS, RecipeChoice, choose_recipe
from hsgcore.gallery import agreement, recipes, upkeep
from hsgcore.gallery.contents import Contents
from hsgcore.gallery.editor import Editor
from hsgcore.gallery.errors import GalleryError
from hsgcore.gallery.file import GalleryFile
from hsgcore.gallery.header import Header
from hsgcore.gallery.upkeep import Searcher
from hsgcore.recipe.tables import plain
from hsgcore.registry import Registry
from hsgcore.sources import Source, largest_first


class Session:
    def __init__(
        self,
        path: Path,
        choices: Mapping[str, Any],
        rate: float | None,
        registry: Registry,
        progress: Progress,
        client: Any,
    ) -> None:
        """`choices` are arguments of `Recipe.build`."""
        self.file = GalleryFile(path, progress)
        self.registry, self.progress, self._client, self._rate = registry, progress, client, rate
        self._choices = {key: value for key, value in choices.items() if value is not None}
        self._loading = threading.RLock()
        self._chosen: tuple[object, Header] | None = None
        self._engine: tuple[object, Engine] | None = None
        self._searcher: Searcher | None = None

    def close(self) -> None:
        self.file.close()
        self._engine = self._searcher = None

    def forget_choices(self) -> None:
        """For when the caller has moved the gallery to another recipe."""
        self._choices, self._chosen = {}, None

    def header(self, stored: Header) -> Header:
        """The stored header under the caller's choices, which the next change will store."""
        key = (stored.recipe_fields(), stored.first_format, stored.holds)
        chosen = self._chosen
        if chosen is None or chosen[0] != key:
            header = recipes.upgraded(self._under_choices(stored), self.registry)
            chosen = self._chosen = key, header
        return self.with_rate(stored).changed(**chosen[1].recipe_fields())

    def with_rate(self, stored: Header) -> Header:
        return stored.changed(false_accept_rate=self._rate) if self._rate else stored

    def choose_recipe(self, stored: Header, sources: Sequence[Source]) -> RecipeChoice:
        """For an empty gallery that starts from these sources."""
        largest = largest_first(sources)[0]
        return choose_recipe(self._arguments_while_empty(stored), largest, self.registry)

    def with_choice(self, stored: Header, arguments: Mapping[str, Any]) -> Header:
        """The header of an empty gallery with this recipe."""
        header = recipes.with_recipe(stored, arguments, self.registry)
        is_stored_recipe = "recipe" in arguments and "recipe" not in self._choices
        return header.changed(preset=stored.preset) if is_stored_recipe else header

    def engine(self, header: Header) -> Engine:
        key, made = (header.recipe, header.fingerprints), self._engine
        if made is None or made[0] != key:
            options = {"progress": self.progress, "client": self._client}
            made = self._engine = key, recipes.engine_for(header, self.registry, **options)
        return made[1]

    def detector(self, text: str | None) -> Any:
        """A detector that stands in for the recipe's in one call, or None."""
        if text is not None and not isinstance(text, str):
            raise RecipeError(f'write {argument("detector")} as "NAME:key=value"')
        return None if text is None else self.registry.create("detector", text)

    def searcher(self, contents: Contents) -> Searcher:
        header = self.header_with_images(contents)
        with self._loading:
            searcher = self._searcher
            if searcher is None or searcher.contents is not contents:
                searcher = self._searcher = None  # So that two galleries are not held at once.
                searcher = self._searcher = upkeep.load(contents, self.engine(header))
            return searcher

    def header_with_images(self, contents: Contents) -> Header:
        header = self.header(contents.header)
        if not header.images:
            raise GalleryError(f"the gallery {self.file.path} is empty: enroll someone first")
        return header

    @contextmanager
    def editing(self, may_spill: bool = False) -> Iterator[Editor]:
        with self.file.editing(may_spill) as editor:
            editor.set_header(self.header(editor.header))
            yield editor
        if editor.has_changed:
            self._searcher = None  # It may hold people who are now erased.

    def _under_choices(self, stored: Header) -> Header:
        if stored.recipe and not self._choices:
            return stored
        if stored.images:
            return agreement.agreed(stored, self._choices, self.registry)
        arguments = self._arguments_while_empty(stored)
        header = self.with_choice(stored, arguments)
        if RECIPE_KEYS & set(arguments):
            return header
        return header.changed(open_choices=json.loads(json.dumps(plain(arguments), default=str)))

    def _arguments_while_empty(self, stored: Header) -> dict[str, Any]:
        if stored.open_choices is not None:
            return stored.open_choices | self._choices
        return agreement.on_top_of(recipes.upgraded(stored, self.registry), self._choices)
