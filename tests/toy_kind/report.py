from pathlib import Path

import numpy as np

from slimheads.evaluation.report import Report
from slimheads.inference.answers import Request


class NumberReport(Report):
    template = Path(__file__).with_name("report.html")
    error_sum = 0.0

    def add(self, batch):
        answers = [one.label for one in self.predictor.answers.of(batch.names, batch.inputs, Request())]
        truths = [truth["number"] for truth in self.truths(self.predictor, self.task, batch)]
        errors = np.abs(np.array(answers, float) - np.array(truths, float))
        self.error_sum += errors.sum()
        self.count(0, np.ones(len(errors), bool), errors < 0.1, np.ones(len(errors)), batch.groups)
        return [{"input": name, "answer": answer} for name, answer in zip(batch.names, answers, strict=True)]

    def metrics(self, min_confidence):
        [counted] = self.questions
        figures = {"count": counted.count, "groups": len(set(self.groups())), "accuracy": counted.accuracy}
        return figures | {"mean_error": self.error_sum / counted.count}

    def summary(self, metrics):
        yield f"Mean error: {metrics['mean_error']:.3f}"


REPORT = NumberReport
