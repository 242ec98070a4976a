import re
import shlex

import pytest
from helpers import ROOT

from slimheads.commands.flags import COMMANDS, parser_for

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(page):
    """A block marked `sh` is for every shell, unlike one marked `bash`."""
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text("utf-8"))
    return [line for block in blocks for line in block.splitlines()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_mean_the_same_in_cmd_powershell_and_bash(page):
    for command in commands(page):
        assert not re.search(r"[$%`!]", command), command
        assert not re.search(r"['#;&|<>()\\]|^export ", re.sub('".*?"', "", command)), command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_have_only_flags_that_exist(page):
    for _, name, *words in (shlex.split(command) for command in commands(page)):
        if (name := name.removesuffix(".py")) in COMMANDS:
            assert parser_for(name, name).parse(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_table_cell_has_at_most_two_sentences(page):
    rows = [line for line in page.read_text("utf-8").splitlines() if line.startswith("|")]
    cells = [cell.strip() for row in rows for cell in row.split("|")]
    assert not [cell for cell in cells if len(re.findall(r"\. [A-Z`\[]", cell)) > 1 or len(cell) > 240]
