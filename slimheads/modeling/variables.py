"""Reading and setting a graph's variables by name."""

from typing import Any

from slimheads.modeling.network import Values
from slimheads.support.tf import Tensor, tf


def variables_by_name() -> dict[str, Any]:
    """Those of the default graph."""
    return {variable.name.removesuffix(":0"): variable for variable in tf.global_variables()}


def assign(session: Any, variables: dict[str, Any], values: Values) -> None:
    """Sets variables through their initialisers, which adds nothing to the graph."""
    setters = {variable.initializer: values[name] for name, variable in variables.items()}
    session.run(list(setters), {setter.inputs[1]: value for setter, value in setters.items()})


def sum_over_replicas(value: Tensor) -> Tensor:
    """`value` itself where there is one replica."""
    replica = tf.distribute.get_replica_context()
    if replica is None or replica.num_replicas_in_sync == 1:
        return value
    # `replica.all_reduce` fails in a graph with slim's variables.
    return replica.merge_call(lambda strategy, parts: strategy.extended.reduce_to("SUM", parts, parts), (value,))
