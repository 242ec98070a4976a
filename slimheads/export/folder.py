"""An export folder, in which only slimheads' own, unchanged files are replaced."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from slimheads.core.registry import gathered
from slimheads.export import int8
from slimheads.export.formats import CHECKPOINT, FORMATS
from slimheads.export.sample import EXPECTED
from slimheads.inference.description import FILE_NAME, RECORDS_POINTER, Description
from slimheads.modeling.runs import RUN_FILE
from slimheads.support import files
from slimheads.support.errors import UserError
from slimheads.support.ledger import Ledger, refuse_others

ALWAYS = (*CHECKPOINT.files, FILE_NAME, EXPECTED, RECORDS_POINTER)


class ExportFolder:
    def __init__(self, path: Path) -> None:
        if (path / RUN_FILE).exists():
            raise UserError(f"{path} is a run folder. Give the export a folder of its own with `output_directory`.")
        self.path = path
        self._ledger = Ledger(path, "export")
        self.own = self._ledger.own_files()
        if not self._ledger.path.exists() and (path / FILE_NAME).exists():
            # An export from before there were ledgers is known by its description.
            Description.parse((path / FILE_NAME).read_bytes(), path / FILE_NAME)
            usual = [*ALWAYS, int8.NAME, *(spec.sample_name for spec in gathered("inputs", "INPUT"))]
            usual += [name for one in FORMATS.values() for name in one.files]
            self.own = {name for name in usual if (path / name).is_file()}

    def earlier_details(self) -> dict[str, Any]:
        path = self.path / FILE_NAME
        return Description.parse(path.read_bytes(), path).details if FILE_NAME in self.own else {}

    def check_room(self, names: Iterable[str]) -> None:
        refuse_others(self.path, names, self.own, "output_directory")

    def publish(self, stage: Path, failed: Iterable[str]) -> None:
        """An earlier file of a format that `failed` this time is renamed, so that no program takes it for this one."""
        for name in self.own.intersection(failed):
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / f"{name}.outdated").write_bytes((self.path / name).read_bytes())
        self.check_room(files.names_below(stage))
        self._ledger.add_to(stage)
        files.publish(stage, FILE_NAME, self.own)
