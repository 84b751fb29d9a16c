"""The list of commands, grouped by task."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from hsgcore.cli import (
    albums,
    cache,
    compare,
    demo,
    evaluate,
    gallery_changes,
    gallery_identify,
    gallery_inspect,
    models,
    plugins,
    recipe_flags,
)

_TASKS: dict[str, dict[str, Any]] = {
    "Recognise people": {
        "enroll": gallery_changes.enroll,
        "identify": gallery_identify.identify,
        "verify": gallery_identify.verify,
        "models": models.app,
    },
    "Look after a gallery": {
        "info": gallery_inspect.info,
        "audit": gallery_inspect.audit,
        "rename": gallery_changes.rename,
        "remove": gallery_changes.remove,
        "refit": gallery_changes.refit,
    },
    "Work without a gallery": {"sort": albums.sort, "match": albums.match, "embed": albums.embed},
    "Measure and compare methods": {
        "demo": demo.demo,
        "evaluate": evaluate.evaluate,
        "compare": compare.compare,
        "experiments": compare.experiments,
        "cache": cache.cache,
    },
    "Build a recognizer": {"recipe": recipe_flags.recipe, "plugins": plugins.app},
}
_WHOLE_SUMMARY = 1000
"""A length that no summary reaches, so that each is wrapped and never cut."""


class _GroupedByTask(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for task, names in _TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(width), self._summary(name)) for name in names])

    def _summary(self, name: str) -> str:
        return self.commands[name].get_short_help_str(_WHOLE_SUMMARY)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"hsg {version('hsgcore')}")
        raise typer.Exit


def hsg(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Face identification by hierarchical sub-graph selection.

    To recognise people in your photos, start with `hsg enroll`. `hsg demo` needs no photos.
    """


def built_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """With only the command that the arguments name, if any, since building each takes time."""
    app = typer.Typer(
        cls=_GroupedByTask,
        callback=hsg,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    commands = {name: command for task in _TASKS.values() for name, command in task.items()}
    for name in commands.keys() & arguments[:1] or commands:
        if isinstance(commands[name], typer.Typer):
            app.add_typer(commands[name], name=name)
        else:
            app.command(name)(commands[name])
    return app
