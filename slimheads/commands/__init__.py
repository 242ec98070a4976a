"""One module a command: flags in, library call, summary out. Heavy imports wait until the flags are parsed."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from slimheads import __version__
from slimheads.commands import process
from slimheads.commands.console import WATCHER, print_error
from slimheads.commands.flags import COMMANDS
from slimheads.support.errors import UserError, not_installed


class _Store(argparse.Action):
    """A list that is given again grows. Any other flag may be repeated only with the same value."""

    is_given = False

    def __call__(
        self, parser: argparse.ArgumentParser, flags: argparse.Namespace, value: Any, flag: Any = None
    ) -> None:
        earlier = getattr(flags, self.dest)
        if self.is_given and flag and self.nargs == "+":
            value = [*earlier, *value]
        elif self.is_given and str(self.metavar).endswith(",..."):
            value = f"{earlier},{value}"
        elif self.is_given and flag and value != earlier:
            parser.error(f"{flag} is given twice, with different values")
        self.is_given = True
        setattr(flags, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See {self.prog} --help.")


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
    parser = _Parser(process.spell(command), description=module.__doc__, allow_abbrev=False)
    parser.register("action", None, _Store)
    module.add_flags(parser)
    try:
        status = module.run(parser.parse_intermixed_args(arguments)) or 0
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
