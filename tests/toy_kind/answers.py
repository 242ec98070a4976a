import numpy as np

from slimheads.inference.answers import Answer, Answers, Prediction
from toy_kind import SCALE


class NumberAnswers(Answers):
    is_typed = True

    @staticmethod
    def truths(task, labels):
        return [{"number": f"{label / SCALE:.2f}"} for [label] in labels]

    def of(self, names, inputs, request):
        texts = [f"{number:.2f}" for [number] in self.predictor.run(np.asarray(inputs))["number"]]
        return [
            Prediction(name, {"number": Answer(text, 1, [(text, 1)])}) for name, text in zip(names, texts, strict=True)
        ]


ANSWERS = NumberAnswers
