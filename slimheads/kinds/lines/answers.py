"""A picture's text, found and read by the same search as `Reader` uses."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np

from slimheads.core.task import Task
from slimheads.inference.answers import Answer, Answers, Prediction, Request
from slimheads.inference.runtimes import export_folder
from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.geometry import CELL, CORE
from slimheads.kinds.lines.inputs import LineSpec, spelled_text
from slimheads.kinds.lines.reading.finder import FINDER_ONNX, FINDER_OUTPUT, FINDER_PB, SIDE_STEP, Finder
from slimheads.kinds.lines.reading.overlay import close_up
from slimheads.kinds.lines.reading.search import Search
from slimheads.support.errors import UserError


class LineAnswers(Answers):
    is_typed: ClassVar = True

    @staticmethod
    def describe(task: Task) -> dict[str, Any]:
        return {
            "heads": [{"tensor": "probabilities", **asdict(head)} for head in task.heads],
            "alphabet": task.classes,
            "turn_below": 0.1,  # For programs that run the reader alone: see docs/export.md.
            "finder": {"tensor": FINDER_OUTPUT, "side_step": SIDE_STEP, "cell": CELL, "core": CORE},
            "inspection": None,
        }

    @staticmethod
    def truths(task: Task, labels: np.ndarray) -> list[dict[str, str]]:
        return [{"text": spelled_text(row, task.classes)} for row in labels]

    @cached_property
    def search(self) -> Search:
        """A model that was copied alone takes the shipped finder, unless its own was tuned."""
        spec, model = cast(LineSpec, self.predictor.spec), self.predictor.path
        paths = [export_folder(model) / name for name in (FINDER_ONNX, FINDER_PB)]
        paths += [] if spec.needs_finder else [base_reader.FOLDER / FINDER_ONNX]
        if not (path := next(filter(Path.exists, paths), None)):
            raise UserError(f"{model} reads whole frames, so it needs the {FINDER_ONNX} of its export beside it.")
        finder = Finder(path)
        return Search(lambda line: self.predictor.run(line[None])["probabilities"][0], spec, self.task.classes, finder)

    def views(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        return close_up(pixels, self.search.read(pixels).rows)

    def of(self, names: Sequence[str], inputs: Any, request: Request) -> list[Prediction]:
        predictions = []
        for name, pixels in zip(names, inputs, strict=True):
            text, confidence = self.search.read(pixels).joined()
            label = text if confidence >= request.min_confidence else None
            predictions.append(Prediction(name, {"text": Answer(label, confidence, [(text, confidence)])}))
        return predictions


ANSWERS = LineAnswers
