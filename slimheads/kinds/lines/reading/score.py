"""Scoring readings against their known texts."""

from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from slimheads.kinds.lines.reading.reader import Reading


@dataclass
class StringScore:
    frames: int = 0
    right: int = 0
    ok: int = 0
    ok_but_wrong: int = 0
    characters: int = 0
    character_errors: int = 0

    def add(self, reading: Reading, truth: str) -> None:
        self.frames += 1
        self.right += reading.text == truth
        self.ok += reading.status == "ok"
        self.ok_but_wrong += reading.status == "ok" and reading.text != truth
        wanted = truth.replace("\n", "")
        self.characters += len(wanted)
        self.character_errors += Levenshtein.distance(reading.text.replace("\n", ""), wanted)
