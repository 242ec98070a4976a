"""Between flags and the library's options, which have the same names and check their own values."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import Field, fields
from functools import cache
from importlib import import_module
from typing import Any, NoReturn

from slimheads.core.options import Options, Rule
from slimheads.support.errors import UserError

COMMANDS = {
    "generate_train_data": "generate captchas or print, or cut lines out of labelled frames",
    "generate_tfrecord": "pack images or texts into training, validation and test records",
    "train": "train a network on the records",
    "export_inference_graph": "freeze a checkpoint to .pb, SavedModel, ONNX and TFLite",
    "evaluate": "score an exported model and write a report",
    "predict": "classify files with an exported model",
    "read_strings": "read whole strings from camera frames",
    "serve": "answer over HTTP",
    "run_pipeline": "do every step in turn",
    "model": "print a network's layers, shapes and sizes",
}


class _Store(argparse.Action):
    """A list that is given again grows. Any other flag may be repeated only with the same value."""

    is_given = False

    def __call__(
        self, parser: argparse.ArgumentParser, flags: argparse.Namespace, value: Any, flag: Any = None
    ) -> None:
        earlier = getattr(flags, self.dest)
        if self.is_given and flag and self.nargs == "+":
            value = [*earlier, *value]
        elif self.is_given and flag and value != earlier:
            parser.error(f"{flag} is given twice, with different values")
        self.is_given = True
        setattr(flags, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        for value in re.split(r"(?:^| )--\w+[= ]?", " ".join(words)):
            if quoted := re.search(r"(?:^| )('.*')(?: |$)", value):
                raise UserError(f"{quoted[1]} kept its single quotes, as happens in cmd.exe. Use double quotes.")
        return self.parse_intermixed_args(words)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See {self.prog} --help.")


def parser_for(command: str, spelling: str) -> _Parser:
    module, formatter = import_module(f"slimheads.commands.{command}"), argparse.RawDescriptionHelpFormatter
    parser = _Parser(spelling, "%(prog)s [flags]", module.__doc__, formatter_class=formatter, allow_abbrev=False)
    parser.register("action", None, _Store)
    module.add_flags(parser)
    return parser


def add_options(parser: argparse.ArgumentParser, *steps: type[Options], first: Sequence[str] = ()) -> None:
    """A flag for each option of these steps, under the title of the class that declares it. Those in `first` lead."""
    flags: dict[str, tuple[str, dict[str, Any]]] = {}
    for step in (step.with_kinds() for step in steps):
        for one in fields(step):
            flags.setdefault(one.name, (step.title_of(one.name), _arguments(one, step.rules()[one.name])))
    groups: dict[str, Any] = {Options.title: parser}
    for name in dict.fromkeys([*first, *flags]):
        title = Options.title if name in first else flags[name][0]
        if title not in groups:
            groups[title] = parser.add_argument_group(re.sub("`(.+?)`", r"--\1", title))
        groups[title].add_argument(f"--{name}", **flags[name][1])


def _arguments(option: Field[Any], rule: Rule) -> dict[str, Any]:
    if rule.syntax == "switch":
        return {"help": option.metadata["help"], "action": "store_true"}
    default = "" if option.default in (None, ()) else f" (default: {' '.join(rule.spell(option.default))})"
    arguments = {"help": option.metadata["help"] + default, "metavar": option.metadata["metavar"] or rule.metavar}
    if rule.syntax == "commas":
        return arguments | {"action": "extend", "type": lambda text: [part.strip() for part in text.split(",")]}
    return arguments | {"nargs": "+" if rule.syntax == "words" else None}


def as_flags(message: str) -> str:
    """Spells the options that a message of the library names, such as `bit_depth`, as flags."""
    return re.sub(r"`([a-z_0-9]+)`", lambda name: f"--{name[1]}" if name[1] in _flag_names() else name[0], message)


def as_words(options: dict[str, list[str]]) -> list[str]:
    """A command line's words for options and their values in words."""
    words = []
    for name, values in options.items():
        looks_like_a_flag = len(values) == 1 and values[0].startswith("-")
        words += [f"--{name}={values[0]}"] if looks_like_a_flag else [f"--{name}", *values]
    return words


@cache
def _flag_names() -> set[str]:
    return {name for command in COMMANDS for name in re.findall(r"--(\w+)", parser_for(command, "").format_help())}
