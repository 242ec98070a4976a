"""From an exported graph's outputs to answers. `predict` and `evaluate` both come through here."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from slimheads.core.task import Task

if TYPE_CHECKING:
    from slimheads.inference.predictor import Predictor


@dataclass(frozen=True, slots=True)
class Answer:
    label: str | None  # None where the model declines.
    confidence: float
    top: list[tuple[str, float]]  # The likeliest classes, best first.


@dataclass(frozen=True, slots=True)
class Prediction:
    input: str  # The path or the text; for an array, its index among the inputs.
    answers: dict[str, Answer]  # One for each independent head, or a single one for exclusive heads.
    error: str | None = None  # Why the input could not be read, in which case there are no answers.
    reject_score: float | None = None  # From 0 to 1, for a model with a good class.
    verdict: str | None = None  # "pass" or "reject", for such a model.
    heat_map: np.ndarray | None = field(default=None, compare=False)  # [rows, columns], if it was asked for.
    tags: list[str] | None = None  # Those that apply, for a model that was trained on tags.
    defect: str | None = None  # For a part that is rejected as a defect, the likeliest class but the good one.
    reason: str | None = None  # For a rejected part: "defect" if it looks like a known one, else "unfamiliar".

    @property
    def label(self) -> str | None:
        return self._only.label

    @property
    def confidence(self) -> float:
        return self._only.confidence

    @property
    def top(self) -> list[tuple[str, float]]:
        return self._only.top

    @property
    def _only(self) -> Answer:
        if len(self.answers) != 1:
            raise AttributeError(self.error or f"the heads are independent: choose from .answers{list(self.answers)}")
        return next(iter(self.answers.values()))


class Request(NamedTuple):
    top_k: int = 1
    min_confidence: float = 0.0
    heat_maps: bool = False


class Answers(ABC):
    """A kind names its subclass as `ANSWERS`. It must not need TensorFlow."""

    is_typed: ClassVar = False  # Whether a person types a label, and does not choose it among the classes.

    def __init__(self, predictor: "Predictor") -> None:
        self.predictor, self.task = predictor, predictor.task

    @staticmethod
    def describe(task: Task) -> dict[str, Any]:
        """Further keys for `model.json`."""
        return {}

    @staticmethod
    @abstractmethod
    def truths(task: Task, labels: np.ndarray) -> list[dict[str, str]]:
        """For each row of labels, the right answer to each question that has one."""

    @abstractmethod
    def of(self, names: Sequence[str], inputs: Any, request: Request) -> list[Prediction]:
        """`inputs` are as `InputSpec.load` gives them."""

    def suggestion(self, prediction: Prediction) -> dict[str, str]:
        """By question, the label that a review page proposes."""
        return {name: answer.top[0][0] for name, answer in prediction.answers.items()}

    def views(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        """What a page adds to a picture: "heat", RGBA to lay over it, or "line", its print cut out."""
        return {}

    def overlay(self, pixels: np.ndarray, heat_map: np.ndarray, longest_side: int) -> np.ndarray:
        """For a model that has heat maps."""
        raise NotImplementedError

    def blank(self, top_k: int = 1) -> Prediction:
        """What stands for an input that could not be read."""
        answers = {
            head.name: Answer(None, 0.0, [("", 0.0)] * (1 if self.is_typed else min(top_k, len(head.classes))))
            for head, _ in self.task.questions
        }
        return Prediction("", answers, tags=[] if self.task.tags else None)

    def json_line(self, prediction: Prediction) -> dict[str, Any]:
        """`to_json`, for an unreadable input too."""
        if prediction.error:
            return self.to_json(self.blank()) | {"input": prediction.input, "error": prediction.error}
        return self.to_json(prediction)

    def csv_row(self, prediction: Prediction, top_k: int) -> dict[str, str]:
        """`to_row`, for an unreadable input too, which needs the same columns."""
        row = self.to_row(self.blank(top_k) if prediction.error else prediction, as_csv=True)
        return row | {"input": prediction.input, "error": prediction.error or ""}

    def to_json(self, prediction: Prediction) -> dict[str, Any]:
        heads = {}
        for name, answer in prediction.answers.items():
            top = [{"label": label, "confidence": round(confidence, 6)} for label, confidence in answer.top]
            heads[name] = {**top[0], "label": answer.label, **({"top_k": top} if len(top) > 1 else {})}
        return {"input": prediction.input, **(heads.popitem()[1] if len(heads) == 1 else {"heads": heads})}

    def to_row(self, prediction: Prediction, as_csv: bool) -> dict[str, str]:
        """A table's cells, by title."""
        row = {"input": prediction.input}
        for name, answer in prediction.answers.items():
            prefix = f"{name}." if len(self.task.questions) > 1 else ""
            first = answer.label or ("" if as_csv else "(declined)")
            for rank, (label, confidence) in enumerate([(first, answer.confidence), *answer.top[1:]], 1):
                suffix = f"_{rank}" if rank > 1 else ""
                row[f"{prefix}label{suffix}"] = label
                row[f"{prefix}confidence{suffix}"] = f"{confidence:.6f}" if as_csv else f"{confidence:.4f}"
        return row
