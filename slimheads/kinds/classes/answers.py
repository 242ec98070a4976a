"""The likeliest classes, and the tags that apply."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from slimheads.core.inputs.spec import Outputs
from slimheads.core.task import MISSING, Task
from slimheads.inference.answers import Answer, Answers, Prediction, Request

PROBABILITIES = "/probabilities"  # Beside the exported outputs: `[N, len(task.classes)]`.


class ClassAnswers(Answers):
    @staticmethod
    def describe(task: Task) -> dict[str, Any]:
        return {"inspection": None}

    @staticmethod
    def truths(task: Task, labels: np.ndarray) -> list[dict[str, str]]:
        heads = [head for head, _ in task.questions]
        return [
            {head.name: head.classes[number] for head, number in zip(heads, row, strict=True) if number != MISSING}
            for row in task.truths(labels).tolist()
        ]

    def of(self, names: Sequence[str], inputs: Any, request: Request) -> list[Prediction]:
        return self.predictions(names, self.outputs(np.asarray(inputs)), request)

    def outputs(self, inputs: np.ndarray) -> Outputs:
        """The exported tensors and PROBABILITIES, for inputs that already have the model's shape."""
        size = self.predictor.spec.batch_size
        outputs, *more = (self.predictor.run(inputs[start : start + size]) for start in range(0, len(inputs), size))
        if more:
            outputs = {name: np.concatenate([first, *(part[name] for part in more)]) for name, first in outputs.items()}
        if self.task.exclusive:
            return {**outputs, PROBABILITIES: outputs["probabilities"]}
        heads = [outputs[tensor] for tensor in self.predictor.description.head_tensors.values()]
        odds = [np.exp(logits - logits.max(axis=1, keepdims=True)) for logits in heads]
        return {**outputs, PROBABILITIES: np.hstack([one / one.sum(axis=1, keepdims=True) for one in odds])}

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        return self.outputs(inputs)[PROBABILITIES]

    def predictions(self, names: Sequence[str], outputs: Outputs, request: Request) -> list[Prediction]:
        answers: list[dict[str, Answer]] = [{} for _ in names]
        for head, span in self.task.questions:
            group, top_k = outputs[PROBABILITIES][:, span], request.top_k
            best = group.argmax(axis=1)[:, None] if top_k == 1 else np.argsort(-group, axis=1, kind="stable")[:, :top_k]
            for row, numbers in enumerate(best.tolist()):
                top = [(head.classes[number], group.item(row, number)) for number in numbers]
                label, confidence = top[0]
                answers[row][head.name] = Answer(
                    label if confidence >= request.min_confidence else None, confidence, top
                )
        predictions = []
        for row, (name, own) in enumerate(zip(names, answers, strict=True)):
            tags = [tag for tag in self.task.tags if own[tag].label == "yes"] if self.task.tags else None
            predictions.append(
                Prediction(name, own, heat_map=outputs["heat_map"][row] if request.heat_maps else None, tags=tags)
            )
        return predictions

    def to_json(self, prediction: Prediction) -> dict[str, Any]:
        tags = {} if prediction.tags is None else {"tags": prediction.tags}
        return {"input": prediction.input, **tags, **super().to_json(prediction)}

    def to_row(self, prediction: Prediction, as_csv: bool) -> dict[str, str]:
        if prediction.tags is None:
            return super().to_row(prediction, as_csv)
        # On a screen, a pair of columns for each tag would bury the list.
        shown = {name: answer for name, answer in prediction.answers.items() if as_csv or name not in self.task.tags}
        cells = super().to_row(replace(prediction, answers=shown), as_csv)
        return {"input": prediction.input, "tags": "; ".join(prediction.tags), **cells}
