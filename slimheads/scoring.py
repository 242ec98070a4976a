"""From probabilities and labels to answers and accuracy, in NumPy. Training, export and evaluation all count here."""

from dataclasses import dataclass

import numpy as np

from slimheads.task import MISSING, Task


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

    @staticmethod
    def of(task: Task, probabilities: np.ndarray, labels: np.ndarray) -> "Tally":
        labelled = labels != MISSING
        right = answers(task, probabilities)[0] == truths(task, labels)
        return Tally(task, labelled.sum(0), (right & labelled).sum(0))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.task, self.labelled + other.labelled, self.right + other.right)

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
