"""One module a command: flags in, library call, summary out. Heavy imports wait until the flags are parsed."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from slimheads import __version__
from slimheads.commands import process
from slimheads.commands.console import WATCHER, print_error
from slimheads.commands.flags import COMMANDS, parser_for
from slimheads.support.errors import UserError, not_installed


def main(command: str | None = None) -> None:
    """The entry point of `slimheads COMMAND ...`, and of the scripts, which name their command."""
    arguments = sys.argv[1:]
    if command is None:
        if arguments == ["--version"]:
            print(f"slimheads {__version__}")
            return
        if not arguments or arguments[0].removesuffix(".py") not in COMMANDS:
            wants_help = arguments[:1] in (["-h"], ["--help"])
            listing = "".join(f"\n  {name:<24}{summary}" for name, summary in COMMANDS.items())
            print(
                f"usage: slimheads COMMAND [--help]\n       slimheads --version\n{listing}",
                file=sys.stdout if wants_help else sys.stderr,
            )
            sys.exit(0 if wants_help else 2)
        command = arguments.pop(0).removesuffix(".py")
    process.prepare()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So that scratch folders are cleared.
    status = execute(command, arguments)
    gc.freeze()  # Or Python takes a second to search all of TensorFlow for garbage as it exits.
    sys.exit(status)


def execute(command: str, arguments: Sequence[str]) -> int:
    """Runs a command and returns its exit status."""
    module = import_module(f"slimheads.commands.{command}")
    parser = parser_for(command, process.spell(command))
    try:
        status = module.run(parser.parse(arguments)) or 0
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        message = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
        print_error(message)
        return 2
    except ModuleNotFoundError as error:
        print_error(not_installed(command, error))
        return 2
    except KeyboardInterrupt:
        WATCHER.note("Interrupted.")
        return 130
    return status
