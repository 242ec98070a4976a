"""Cutting lines out of frames whose text is known, into a folder of crops."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from slimheads.core.watcher import SILENT, Watcher
from slimheads.data import generated
from slimheads.data.packing.pack import account_for, labelled_listing
from slimheads.kinds.lines.inputs import LEAST_HEIGHT, MOST_WIDTH, FrameSpec
from slimheads.kinds.lines.options import LinePackOptions, LineSource
from slimheads.kinds.lines.packing import LinePacking
from slimheads.kinds.lines.placing import cut_all
from slimheads.support.errors import UserError


def cut_frames(
    source: LineSource, folder: Path, options: LinePackOptions, watcher: Watcher = SILENT
) -> tuple[int, list[str]]:
    """Returns the number of frames whose lines were all found, and for each of the others the reason."""
    packing, failures = LinePacking(source, options), []
    listing = labelled_listing(packing, watcher)
    with (
        generated.replacing(folder, {"style": "frames", "lines": True}) as (stage, ledger),
        TemporaryDirectory() as scratch,
    ):
        content = packing.read_content(listing, Path(scratch), watcher)
        account_for(listing, options, watcher)
        examples, spec = listing.examples, FrameSpec(LEAST_HEIGHT, MOST_WIDTH, 1)
        for number, cut in enumerate(cut_all(examples, content.at(np.arange(len(examples))), spec, watcher)):
            name, texts = examples[number].name, (examples[number].labels[0] or "").split("\n")
            for row, png in enumerate(cut.pngs):
                file_name = generated.line_name(f"{Path(name).stem[:60]}@{number}-{row}", texts[row])
                ledger.append(generated.save(stage, file_name, png))
            if not cut.pngs:
                failures.append(f"{name}: {cut.placement.reason}")
        if not ledger:
            raise UserError(f"No frame has print that reads like its text. Check {source.strings_path}.")
    return len(examples) - len(failures), failures
