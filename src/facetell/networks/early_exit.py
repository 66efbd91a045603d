"""Makes an exported graph skip its costly part where a cheap branch is already confident."""

import math

import onnx
from onnx import TensorProto
from onnx.helper import make_graph, make_node, make_tensor, make_tensor_value_info

EARLY_LOGIT = "early_logit"


def _split_nodes(graph: onnx.GraphProto) -> tuple[list[onnx.NodeProto], list[onnx.NodeProto]]:
    """Return the nodes that `EARLY_LOGIT` depends on, and the others, each in topological order."""
    required_names, early_nodes, late_nodes = {EARLY_LOGIT}, [], []
    for node in reversed(graph.node):
        if required_names.isdisjoint(node.output):
            late_nodes.append(node)
        else:
            required_names.update(node.input)
            early_nodes.append(node)
    return early_nodes[::-1], late_nodes[::-1]


def _create_branch(name: str, nodes: list[onnx.NodeProto], output_names: list[str]) -> onnx.GraphProto:
    outputs = [make_tensor_value_info(output_name, TensorProto.FLOAT, None) for output_name in output_names]
    return make_graph(nodes, name, [], outputs)


def add_early_exit(graph_bytes: bytes) -> bytes:
    """Replace the graph's last output, `EARLY_LOGIT`, with two optional inputs.

    A face whose early logit lies outside `exit_band` (lower, upper) gets that as its `logit`. If that holds for the
    whole batch and `logit_only` is true, the rest of the graph is skipped and its other outputs are meaningless.
    With the inputs' defaults, the graph computes what it did before.
    """
    model = onnx.load_model_from_string(graph_bytes)
    graph = model.graph
    del graph.output[-1]
    early_nodes, late_nodes = _split_nodes(graph)
    logit_name, *other_names = output_names = [output.name for output in graph.output]
    late_names = {name: f"late.{name}" for name in output_names}
    for names in (names for node in late_nodes for names in (node.input, node.output)):
        names[:] = [late_names.get(name, name) for name in names]
    placeholders = [make_node("Identity", [EARLY_LOGIT], [f"skipped.{name}"]) for name in output_names]
    nodes = [
        *early_nodes,
        make_node("Split", ["exit_band"], ["exit.lower", "exit.upper"], num_outputs=2),
        make_node("Less", [EARLY_LOGIT, "exit.lower"], ["exit.is_below"]),
        make_node("Greater", [EARLY_LOGIT, "exit.upper"], ["exit.is_above"]),
        make_node("Or", ["exit.is_below", "exit.is_above"], ["exit.is_confident"]),
        make_node("And", ["exit.is_confident", "logit_only"], ["exit.may_skip"]),
        make_node("Cast", ["exit.may_skip"], ["exit.flags"], to=TensorProto.FLOAT),
        make_node("ReduceMin", ["exit.flags"], ["exit.min_flag"], keepdims=0),
        make_node("Cast", ["exit.min_flag"], ["exit.is_skipped"], to=TensorProto.BOOL),
        make_node(
            "If",
            ["exit.is_skipped"],
            ["exit.full_logit", *other_names],
            then_branch=_create_branch("skipped", placeholders, [node.output[0] for node in placeholders]),
            else_branch=_create_branch("late", late_nodes, list(late_names.values())),
        ),
        make_node("Where", ["exit.is_confident", EARLY_LOGIT, "exit.full_logit"], [logit_name]),
    ]
    del graph.node[:], graph.value_info[:]
    graph.node.extend(nodes)
    for output in graph.output[1:]:  # Their rank depends on the branch.
        output.type.tensor_type.ClearField("shape")
    # An input that has an initializer is optional.
    for default in (
        make_tensor("exit_band", TensorProto.FLOAT, [2], [-math.inf, math.inf]),
        make_tensor("logit_only", TensorProto.BOOL, [1], [False]),
    ):
        graph.initializer.append(default)
        graph.input.append(make_tensor_value_info(default.name, default.data_type, default.dims))
    return bytes(model.SerializeToString())
