"""The `hsg` command. Its modules import their work late, so that `hsg --help` is instant."""

import gc
import os
import sys

FAILED = 1
WRONG_USAGE = 2
SOME_IMAGES_UNUSED = 3


def main() -> None:
    # Imports make a great many lasting objects; sweeping them, now or at exit, costs 0.3 s.
    gc.set_threshold(400_000, 20, 100)
    # A damaged video is reported by name, so its decoder need not print lines of its own.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")
    from hsgcore.cli.app import built_app
    from hsgcore.cli.console import notice
    from hsgcore.errors import HsgError, RecipeError, spell_arguments_as_flags

    spell_arguments_as_flags()
    # A name that the terminal's encoding lacks must not end the run.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        built_app(sys.argv[1:])(prog_name="hsg")
    except Exception as error:
        if os.environ.get("HSG_DEBUG"):
            raise
        if isinstance(error, HsgError | OSError):
            notice(f"Error: {error}")
        elif isinstance(error, MemoryError):
            notice(f"Error: out of memory. {error}")
        else:
            notice(f"Error: {type(error).__name__}: {error}\nSet HSG_DEBUG=1 to see where.")
        sys.exit(WRONG_USAGE if isinstance(error, RecipeError) else FAILED)
    finally:
        gc.freeze()
