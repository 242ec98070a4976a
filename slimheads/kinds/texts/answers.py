"""Classes of texts."""

from slimheads.kinds.classes.answers import ClassAnswers

ANSWERS = ClassAnswers
