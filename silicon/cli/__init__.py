"""The `silicon` command: arguments in, one call to the public API, messages out."""

import argparse
import errno
import io
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from silicon import __version__
from silicon.cli import verbs
from silicon.errors import InputError, RunError


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status: 0 done; 1 failed, or calls are still missing; 2 bad arguments or input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows would otherwise choke on a minus sign
    parser = argparse.ArgumentParser(
        prog="silicon", description="Have a language model answer as a survey's respondents, and judge it against them."
    )
    parser.add_argument("--version", action="version", version=f"silicon {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(verbs.__path__):
        verb = import_module(f"{verbs.__name__}.{module.name}")
        # Options that the user leaves out are not passed on, so the API's defaults are the only ones.
        command = commands.add_parser(
            module.name, help=verb.__doc__, description=verb.__doc__, argument_default=argparse.SUPPRESS
        )
        command.set_defaults(verb=verb)
        verb.add_arguments(command)
    options = vars(parser.parse_args(arguments))
    try:
        return options.pop("verb").run(**options) or 0
    except InputError as error:
        return _fail(error, 2)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        return 0
    except (RunError, OSError) as error:
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EFBIG)
        return _fail(
            f"{error}. Make room; replies so far are kept, and the same command resumes." if full else error, 1
        )
    except KeyboardInterrupt:
        return _fail("Stopped. Replies so far are kept, and the same command resumes.", 1)


def _fail(message: object, status: int) -> int:
    print(f"silicon: {message}", file=sys.stderr)
    return status
