"""Reading and setting a graph's variables by name."""

from typing import Any

from slimheads.modeling.networks.network import Values
from slimheads.support.tf import tf


def variables_by_name() -> dict[str, Any]:
    """Those of the default graph."""
    return {variable.name.removesuffix(":0"): variable for variable in tf.global_variables()}


def assign(session: Any, variables: dict[str, Any], values: Values) -> None:
    """Sets variables through their initialisers, which adds nothing to the graph."""
    setters = {variable.initializer: values[name] for name, variable in variables.items()}
    session.run(list(setters), {setter.inputs[1]: value for setter, value in setters.items()})
