"""The report folder, in which only slimheads' own, unchanged files are replaced."""

import codecs
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

import cv2
import numpy as np

from slimheads.core.inputs.images import grey_of
from slimheads.core.inputs.spec import InputSpec
from slimheads.evaluation.pages import render_page
from slimheads.evaluation.report import SHOWN_SUSPECTS, Report, Suspect
from slimheads.evaluation.views import Views
from slimheads.support import files
from slimheads.support.errors import UserError
from slimheads.support.ledger import Ledger, refuse_others
from slimheads.support.spreadsheet import csv_line
from slimheads.support.stored import to_json

METRICS, PAGE, TABLE, SUSPECTS = "metrics.json", "report.html", "predictions.csv", "suspects.csv"


@dataclass(frozen=True)
class ReportFolder:
    stage: Path
    table: IO[str]
    ledger: Ledger

    def publish(self, metrics: dict[str, Any], report: Report, suspects: list[Suspect] | None) -> Path:
        """Returns the page's path."""
        self.table.close()
        _mark_if_not_ascii(self.stage / TABLE)
        if suspects is not None:
            metrics["suspect_count"] = len(suspects)
            rows = [(one.name, one.split, one.head, one.label, one.answer, f"{one.doubt:.4f}") for one in suspects]
            titles = "input", "split", "head", "label", "answer", "doubt"
            files.write_whole(self.stage / SUSPECTS, "".join(map(csv_line, [titles, *rows])))
            _mark_if_not_ascii(self.stage / SUSPECTS)
        shown = suspects and suspects[:SHOWN_SUSPECTS]
        values = {"m": metrics, "task": report.task, "is_typed": report.predictor.answers.is_typed}
        scope = hashlib.sha256(os.fsencode(self.stage.parent.resolve())).hexdigest()[:12]
        views = Views(self.stage, report.predictor.answers.views, embeds=True)
        spec = report.predictor.spec
        values["view"] = lambda name, kept: kept if isinstance(kept, str) else views.of(_original(spec, name, kept))
        files.write_whole(
            self.stage / PAGE, render_page(report.template, scope, report=report, suspects=shown, **values)
        )
        files.write_whole(self.stage / METRICS, to_json(metrics))
        self.ledger.add_to(self.stage)
        files.publish(self.stage, METRICS, self.ledger.own_files())
        return self.stage.parent / PAGE


@contextmanager
def report_folder(folder: Path) -> Iterator[ReportFolder]:
    ledger, names = Ledger(folder, "report"), (METRICS, PAGE, TABLE, SUSPECTS)
    # A report from before there were ledgers is known by its page.
    is_older = not ledger.path.exists() and (folder / PAGE).is_file() and _is_report(folder / PAGE)
    refuse_others(folder, names, names[:3] if is_older else ledger.own_files(), "report_dir")
    with files.staging(folder, "report") as stage, (stage / TABLE).open("w", encoding="utf-8", newline="") as table:
        yield ReportFolder(stage, table, ledger)


def _original(spec: InputSpec, name: str, kept: np.ndarray) -> np.ndarray:
    """The picture in its file, unless that is gone or shows another by now. Records keep only a shrunken copy."""
    try:
        pixels = cast(np.ndarray, spec.shown(name))
    except UserError:
        return kept
    small = cv2.resize(grey_of(pixels), kept.shape[1::-1], interpolation=cv2.INTER_AREA)
    difference = cv2.blur(small.astype(np.float32) - grey_of(kept), (3, 3))  # Decoders differ a little at edges.
    return pixels if np.abs(difference).max() < 8 else kept


def _is_report(page: Path) -> bool:
    with page.open("rb") as file:
        return b"slimheads report</title>" in file.read(2000)


def _mark_if_not_ascii(path: Path) -> None:
    """Excel needs a byte order mark to show Chinese. Plain files go without, since it trips simple readers."""
    marked = path.with_suffix(".marked")
    with path.open("rb") as plain:
        if all(line.isascii() for line in plain):
            return
        plain.seek(0)
        with marked.open("wb") as file:
            file.write(codecs.BOM_UTF8)
            shutil.copyfileobj(plain, file)
    files.move(marked, path)
