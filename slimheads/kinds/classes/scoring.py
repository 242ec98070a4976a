"""From probabilities and labels to answers and accuracy, in NumPy. Training, export and evaluation all count here."""

from dataclasses import dataclass, field

import numpy as np

from slimheads.core.task import MISSING, Task


def answers(task: Task, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities `[N, classes]` -> each question's likeliest class and its probability, `[N, questions]`."""
    groups = [probabilities[:, span] for _, span in task.questions]
    return np.stack([group.argmax(1) for group in groups], 1), np.stack([group.max(1) for group in groups], 1)


def doubts(task: Task, probabilities: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each label, the likeliest other class, and from 0 to 1 how far that leads the label. `[N, questions]`"""
    rivals, leads, rows = [], [], np.arange(len(labels))
    for wanted, (_, span) in zip(task.truths(labels).T, task.questions, strict=True):
        others = probabilities[:, span].copy()
        own, others[rows, wanted] = others[rows, wanted], -1
        rivals.append(others.argmax(axis=1))
        leads.append((1 + others.max(axis=1) - own) / 2)
    return np.stack(rivals, axis=1), np.stack(leads, axis=1)


@dataclass(frozen=True)
class Tally:
    """Counts by head. They add up over batches and are divided once."""

    task: Task
    labelled: np.ndarray
    right: np.ndarray
    nones: int = 0  # Non-examples, and how many of them were likelier to be none than any class.
    nones_right: int = 0
    # By class: how often it was the label, how often the answer, and how often both. `[3, classes]`
    by_class: np.ndarray = field(default_factory=lambda: np.zeros((3, 1), int))

    @staticmethod
    def empty(task: Task) -> "Tally":
        return Tally(task, np.zeros(len(task.heads), int), np.zeros(len(task.heads), int))

    @staticmethod
    def of(task: Task, probabilities: np.ndarray, labels: np.ndarray) -> "Tally":
        labelled = labels != MISSING
        given, wanted = answers(task, probabilities)[0], task.truths(labels)
        right, is_known = given == wanted, wanted != MISSING
        starts = np.array([span.start for _, span in task.questions])
        columns = (wanted + starts)[is_known], (given + starts)[is_known], (wanted + starts)[right]
        by_class = np.array([np.bincount(chosen, minlength=len(task.classes)) for chosen in columns])
        nones = probabilities[~labelled.any(axis=1) & task.exclusive]
        nones_right = int((1 - nones.sum(axis=1) > nones.max(axis=1)).sum())
        return Tally(task, labelled.sum(0), (right & labelled).sum(0), len(nones), nones_right, by_class)

    def __add__(self, other: "Tally") -> "Tally":
        nones = self.nones + other.nones, self.nones_right + other.nones_right
        return Tally(
            self.task, self.labelled + other.labelled, self.right + other.right, *nones, self.by_class + other.by_class
        )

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

    @property
    def balanced_accuracy(self) -> float:
        """The mean over classes of the share that is found, and then the mean over questions."""
        labelled, _, right = self.by_class
        recalls = [(right[span] / labelled[span].clip(1))[labelled[span] > 0] for _, span in self.task.questions]
        return float(np.mean([found.mean() for found in recalls if len(found)] or [0]))

    @property
    def merit(self) -> float:
        """What chooses the best checkpoint. Rare classes count, and one answer for everything is worth nothing."""
        labelled, answered, _ = self.by_class
        if np.count_nonzero(answered) <= len(self.task.questions) < np.count_nonzero(labelled):
            return 0.0
        return (self.accuracy_with_nones + self.balanced_accuracy) / 2
