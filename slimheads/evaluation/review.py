"""A page for labelling new inputs, in a folder that holds all it needs."""

import math
import os
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from slimheads.core.inputs.images import shrunk
from slimheads.core.task import Head
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.sketches import sketches
from slimheads.data.sources import reviewed
from slimheads.evaluation.ordering import most_telling, side_by_side
from slimheads.evaluation.pages import render_page
from slimheads.evaluation.views import FOLDER, SMALL_SIDE, Views
from slimheads.inference.answers import Prediction
from slimheads.inference.predictor import Predictor
from slimheads.support import files
from slimheads.support.errors import UserError
from slimheads.support.ledger import PREFIX, Ledger, refuse_others

PAGE = "review.html"
_SCOPE_FILE = f"{PREFIX}scope.txt"  # The browser stores labels under this name, which moves with the folder.
MOST_SHOWN, _MOST_BYTES = 5000, 4 * 2**30  # The second is for the copies of the pictures.


@dataclass(frozen=True)
class Item:
    name: str  # The path, or the text.
    guesses: Sequence[str] = ("",)  # By question.
    confidence: float = 0  # That they are all right.
    note: str = ""

    @staticmethod
    def of(predictor: Predictor, prediction: Prediction) -> "Item":
        confidence = math.prod(one.confidence for one in prediction.answers.values())
        cells = predictor.answers.to_row(replace(prediction, answers={}), as_csv=False)
        note = ": ".join(filter(None, (cells.get("verdict"), cells.get("reason")))) or f"{confidence:.0%} sure"
        return Item(prediction.input, list(predictor.answers.suggestion(prediction).values()), confidence, note)


@dataclass
class Review:
    folder: Path
    shown: Callable[[str], Any] | None  # From a file to its pixels. None for texts.
    questions: Sequence[Head] = (Head("label", ()),)
    is_typed: bool = False
    views: Callable[[np.ndarray], dict[str, np.ndarray]] = field(default=lambda _: {})  # As `Answers.views`.
    # With no model: from small pictures or texts to rows of numbers that are close for like ones.
    features: Callable[[list[Any], Watcher], np.ndarray] | None = None

    def __post_init__(self) -> None:
        self._ledger = Ledger(self.folder, "review")
        refuse_others(self.folder, [PAGE], self._ledger.own_files(), "review_dir")
        self._items: dict[str, Item] = {}
        self._count = 0

    @staticmethod
    def of(predictor: Predictor, folder: Path) -> "Review":
        shown, answers = predictor.spec.shown if predictor.spec.comes_in_files else None, predictor.answers
        return Review(folder, shown, [head for head, _ in predictor.task.questions], answers.is_typed, answers.views)

    def add(self, item: Item) -> None:
        if name := os.path.abspath(item.name) if self.shown else item.name.strip():
            self._count += name not in self._items
            self._items[name] = replace(item, name=name)
        if len(self._items) >= 2 * MOST_SHOWN:
            self._items = {item.name: item for item in self._least_sure()}

    def write(self, report: Callable[[str], None], watcher: Watcher = SILENT) -> Path:
        """`report` hears of each picture that cannot be read."""
        with files.writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        cards, contents = self._cards(report, watcher)
        if not cards:
            raise UserError("There is nothing to review. Give pictures, or files of one text a line.")
        if self.features:
            order = side_by_side(self.features(contents, watcher))
        else:
            doubts = np.array([1 - card["item"].confidence for card in cards])
            order = most_telling(doubts, sketches(contents))
        values = {"cards": [cards[row] for row in order], "count": self._count, "kept_titles": list(reviewed.TITLES)}
        if not (self.folder / _SCOPE_FILE).exists():
            files.write_whole(self.folder / _SCOPE_FILE, secrets.token_hex(6))
        if len(cards) < self._count:
            watcher.note(
                f"The page shows {len(cards):,} of {self._count:,} inputs. Copies count once, and a page ends at "
                f"{MOST_SHOWN:,} or at {_MOST_BYTES >> 30} GB. Give any others to another run."
            )
        page = render_page(
            Path(__file__).with_name(PAGE), (self.folder / _SCOPE_FILE).read_text("utf-8"), review=self, **values
        )
        with files.staging(self.folder, "review") as stage:
            files.write_whole(stage / PAGE, page)
            self._ledger.add_to(stage)
            files.publish(stage, PAGE)
        used = {address for card in cards if self.shown for address in card["view"].values()}
        for path in self.folder.glob(f"{FOLDER}/*"):
            if f"{FOLDER}/{path.name}" not in used:
                path.unlink()
        return self.folder / PAGE

    def _least_sure(self) -> list[Item]:
        return sorted(self._items.values(), key=lambda item: item.confidence)[:MOST_SHOWN]

    def _cards(self, report: Callable[[str], None], watcher: Watcher) -> tuple[list[dict[str, Any]], list[Any]]:
        """What the page needs of each item, and its small picture or its text."""
        items = self._least_sure()
        if not self.shown:
            return [{"item": item, "cells": [item.name], "view": item.name} for item in items], [
                one.name for one in items
            ]
        cards, smalls, size, views = {}, {}, 0, Views(self.folder, self.views, embeds=False)
        with watcher.progress("Making the page", len(items)) as advance:
            for done, item in enumerate(items, 1):
                try:
                    pixels = self.shown(item.name)
                except UserError as error:
                    report(f"{item.name}: {error}.")
                    continue
                identity, copy = reviewed.keep(Path(item.name), self.folder)
                cards[identity] = {"item": item, "cells": [item.name, identity, copy], "view": views.of(pixels)}
                smalls[identity] = shrunk(pixels, SMALL_SIDE if self.features else SMALL_SIDE // 8)
                advance(done)
                if (size := size + (self.folder / copy).stat().st_size) > _MOST_BYTES:
                    break
        return list(cards.values()), list(smalls.values())
