"""From probabilities and labels to answers and accuracy, in NumPy. Training, export and evaluation all count here."""

from dataclasses import dataclass

import numpy as np

from slimheads.core.task import MISSING, Task


def truths(task: Task, labels: np.ndarray) -> np.ndarray:
    """Labels `[N, heads]` -> the right class of each question, `[N, questions]`, or MISSING."""
    if not task.exclusive:
        return labels
    starts = np.array([span.start for span in task.columns])
    return np.where(labels == MISSING, MISSING, labels + starts).max(axis=1, keepdims=True)


def answers(task: Task, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities `[N, classes]` -> each question's likeliest class and its probability, `[N, questions]`."""
    groups = [probabilities[:, span] for _, span in task.questions]
    return np.stack([group.argmax(1) for group in groups], 1), np.stack([group.max(1) for group in groups], 1)


@dataclass(frozen=True)
class Tally:
    """Counts by head. They add up over batches and are divided once."""

    task: Task
    labelled: np.ndarray
    right: np.ndarray
    nones: int = 0  # Non-examples, and how many of them were likelier to be none than any class.
    nones_right: int = 0

    @staticmethod
    def empty(task: Task) -> "Tally":
        return Tally(task, np.zeros(len(task.heads), int), np.zeros(len(task.heads), int))

    @staticmethod
    def of(task: Task, probabilities: np.ndarray, labels: np.ndarray) -> "Tally":
        labelled = labels != MISSING
        right = answers(task, probabilities)[0] == truths(task, labels)
        nones = probabilities[~labelled.any(axis=1) & task.exclusive]
        nones_right = int((1 - nones.sum(axis=1) > nones.max(axis=1)).sum())
        return Tally(task, labelled.sum(0), (right & labelled).sum(0), len(nones), nones_right)

    def __add__(self, other: "Tally") -> "Tally":
        nones = self.nones + other.nones, self.nones_right + other.nones_right
        return Tally(self.task, self.labelled + other.labelled, self.right + other.right, *nones)

    @property
    def by_head(self) -> dict[str, float]:
        """Heads without a labelled example are left out."""
        counts = zip(self.task.heads, self.right, self.labelled, strict=True)
        return {head.name: float(right / labelled) for head, right, labelled in counts if labelled}

    @property
    def accuracy(self) -> float:
        if self.task.exclusive:
            return float(self.right.sum() / max(self.labelled.sum(), 1))
        return sum(self.by_head.values()) / max(len(self.by_head), 1)

    @property
    def accuracy_with_nones(self) -> float:
        """What training follows, since a model can get better at declining while its accuracy stands still."""
        if not self.nones:
            return self.accuracy
        return float((self.right.sum() + self.nones_right) / (self.labelled.sum() + self.nones))
