"""Every objective. A new one is a subclass of `Objective` and one entry."""

from collections.abc import Mapping

from slimheads.core.settings import Architecture
from slimheads.core.task import Task
from slimheads.modeling.objectives.classes import Classes
from slimheads.modeling.objectives.objective import Objective
from slimheads.modeling.objectives.sequence import Sequence

OBJECTIVES: dict[str, type[Objective]] = {"classes": Classes, "sequence": Sequence}


def objective_for(task: Task, architecture: Architecture, temperatures: Mapping[str, float] | None = None) -> Objective:
    return OBJECTIVES[task.objective](task, architecture, temperatures or {})
