"""What TensorBoard shows of a classifier's mistakes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from slimheads.core.task import MISSING, Task
from slimheads.data.shards import Batch
from slimheads.kinds.classes import scoring
from slimheads.modeling.objective import Measurements
from slimheads.training.summaries import CARD, contact_sheet, image_summary, table_summary, write_caption

_MOST_CLASSES, _MISTAKES = 80, 16


def mistakes(task: Task, measured: Measurements, examples: Batch) -> list[Any]:
    if measured.probabilities is None or measured.labels is None:
        return []
    values = []
    all_truths = task.truths(measured.labels)
    all_answers, all_confidences = scoring.answers(task, measured.probabilities)
    for question, (head, _) in enumerate(task.questions):
        truths, answers, confidences = all_truths[:, question], all_answers[:, question], all_confidences[:, question]
        labelled = truths != MISSING
        # OpenCV's font is Latin only. The tables under Text have both the name and the number.
        short = [name if name.isascii() else f"#{number}" for number, name in enumerate(head.classes)]
        full = [name if name.isascii() else f"{name} (#{number})" for number, name in enumerate(head.classes)]
        matrix = confusion_matrix(truths[labelled], answers[labelled], short)
        values.append(image_summary(f"confusion/{head.name}", matrix))
        wrong = np.flatnonzero(labelled & (truths != answers))
        pairs = Counter((full[truths[index]], full[answers[index]]) for index in wrong).most_common(15)
        rows = [(*pair, str(count)) for pair, count in pairs]
        values.append(table_summary(f"confusions/{head.name}", ("truth", "answer", "count"), rows))
        worst = sorted(wrong[wrong < len(examples.names)], key=lambda index: -confidences[index])[:_MISTAKES]
        if texts := examples.texts:
            rows = [(full[truths[index]], full[answers[index]], texts[index][:200]) for index in worst]
            values.append(table_summary(f"mistakes/{head.name}", ("truth", "answer", "text"), rows))
        elif worst:
            captions = [f"is {short[truths[index]]}\nsaid {short[answers[index]]}" for index in worst]
            sheet = contact_sheet(examples.inputs[worst], captions)
            values.append(image_summary(f"mistakes/{head.name}", sheet))
    return values


def confusion_matrix(truths: np.ndarray, answers: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Rows are the truth, each shaded by its own shares: blue for right, red for wrong."""
    commonest = np.argsort(-np.bincount(np.concatenate([truths, answers]), minlength=len(names)), kind="stable")
    shown = np.sort(commonest[:_MOST_CLASSES])
    counts = (truths[:, None] == shown).T.astype(np.float32) @ (answers[:, None] == shown)
    depth = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1))[..., None]
    ink = np.where(np.eye(len(shown), dtype=bool)[..., None], (37, 99, 235), (220, 38, 38))
    cells = (255 + (ink - 255) * np.where(depth > 0, 0.15 + 0.85 * depth, 0)).astype(np.uint8)
    margin = 8 + 6 * min(16, max(map(len, names)))
    cell = max(10, (CARD - margin) // len(shown))
    picture = np.full((margin + cell * len(shown),) * 2 + (3,), 255, np.uint8)
    labels = picture[:, :margin].copy()
    for index, number in enumerate(shown):
        write_caption(labels, names[number][:16], 3, margin + index * cell + cell // 2 + 4)
    picture[:, :margin] = labels
    picture[:margin, margin:] = np.rot90(labels)[:, margin:]
    picture[margin:, margin:] = cells.repeat(cell, 0).repeat(cell, 1)
    return picture
