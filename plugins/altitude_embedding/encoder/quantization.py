"""Rewriting an ONNX graph to hold its weights, and to multiply by them, in 8 bits.

ONNX Runtime's own dynamic quantization scales activations by their range over a whole batch, so a
text's vector would depend on the texts beside it. Here each token has a scale of its own.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

ACTIVATION_LEVELS = 127
WEIGHT_LEVELS = 63  # with 7 of the 8 bits, sums can't overflow on processors without VNNI
TINY = 1e-12
CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's own operators


def quantized(model: onnx.ModelProto) -> bytes:
    """`model`, serialized, with its weight matrices and embedding tables quantized."""
    graph = model.graph
    matrices = {
        tensor.name: tensor
        for tensor in graph.initializer
        if len(tensor.dims) == 2 and tensor.data_type == onnx.TensorProto.FLOAT
    }
    opset = next(each.version for each in model.opset_import if each.domain in ("", "ai.onnx"))
    builder = _Builder(opset)
    for node in graph.node:
        axis = next((each.i for each in node.attribute if each.name == "axis"), 0)
        if node.op_type == "MatMul" and node.input[1] in matrices:
            builder.product(node.input[0], matrices[node.input[1]], node.output[0])
        elif node.op_type == "Gather" and node.input[0] in matrices and axis == 0:
            builder.lookup(matrices[node.input[0]], node.input[1], node.output[0])
        else:
            builder.nodes.append(node)

    used = {name for node in builder.nodes for name in node.input}
    kept = [each for each in graph.initializer if each.name in used or each.name not in matrices]
    tensors = [*kept, *builder.constants.values()]
    graph.CopyFrom(helper.make_graph(builder.nodes, graph.name, graph.input, graph.output, tensors))
    if all(each.domain != CONTRIB for each in model.opset_import):
        model.opset_import.append(helper.make_opsetid(CONTRIB, 1))
    return bytes(model.SerializeToString())


def dequantized(serialized: bytes) -> bytes:
    """A `quantized` model with products in floating point, since CUDA lacks its integer one."""
    model = onnx.load_from_string(serialized)
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    sources = {
        node.output[0]: node.input[0] for node in graph.node if node.op_type == "QuantizeLinear"
    }
    for node in graph.node:
        if node.op_type == "MatMulIntegerToFloat":
            integers, columns, _, scales, _ = node.input
            weights = numpy_helper.to_array(constants[columns]) * numpy_helper.to_array(
                constants[scales]
            )
            name = f"{node.output[0]}/weights"
            graph.initializer.append(numpy_helper.from_array(weights, name))
            node.CopyFrom(helper.make_node("MatMul", [sources[integers], name], list(node.output)))
    return bytes(model.SerializeToString())


def rounded(
    matrix: NDArray[np.float32], axis: int, levels: int
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Integers within ±`levels`, and one scale along `axis`, whose product is near `matrix`."""
    scales = np.maximum(np.abs(matrix).max(axis=axis, keepdims=True), TINY) / levels
    return np.round(matrix / scales).astype(np.int8), scales.astype(np.float32)


class _Builder:
    """Collects nodes and constants. A value that is asked for twice is computed once."""

    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, onnx.TensorProto] = {}
        self._outputs: set[str] = set()

    def product(self, x: str, weights: onnx.TensorProto, output: str) -> None:
        """x·W as peak × (round(x / peak × 127) · round(W / scales)) × scales / 127."""
        integers, scales = rounded(numpy_helper.to_array(weights), 0, WEIGHT_LEVELS)
        step = self._constant("step", np.float32(1 / ACTIVATION_LEVELS))
        zero = self._constant("zero", np.uint8(128))
        peak = self._peak(x)
        relative = self._node("Div", [x, peak], f"{x}/relative")
        inputs = [
            self._node("QuantizeLinear", [relative, step, zero], f"{x}/integers"),
            self._constant(f"{weights.name}/columns", integers),
            step,
            self._constant(f"{weights.name}/column_scales", scales.ravel()),
            zero,
        ]
        unscaled = self._node("MatMulIntegerToFloat", inputs, f"{output}/unscaled", domain=CONTRIB)
        self._node("Mul", [unscaled, peak], output)

    def lookup(self, table: onnx.TensorProto, ids: str, output: str) -> None:
        """The rows `ids` of `table`, which is stored as integers with a scale for each row."""
        integers, scales = rounded(numpy_helper.to_array(table), 1, ACTIVATION_LEVELS)
        rows, row_scales = (
            self._node("Gather", [self._constant(f"{table.name}/{n}", a), ids], f"{output}/{n}")
            for n, a in (("rows", integers), ("row_scales", scales))
        )
        floats = self._node("Cast", [rows], f"{output}/floats", to=onnx.TensorProto.FLOAT)
        self._node("Mul", [floats, row_scales], output)

    def _peak(self, x: str) -> str:
        """The greatest magnitude in each token's vector, and never 0."""
        sizes = self._node("Abs", [x], f"{x}/sizes")
        if self.opset >= 18:  # where the attribute `axes` became an input
            last = self._constant("last_axis", np.array([-1], np.int64))
            greatest = self._node("ReduceMax", [sizes, last], f"{x}/greatest")
        else:
            greatest = self._node("ReduceMax", [sizes], f"{x}/greatest", axes=[-1])
        return self._node("Max", [greatest, self._constant("tiny", np.float32(TINY))], f"{x}/peak")

    def _node(self, operator: str, inputs: list[str], output: str, **attributes: Any) -> str:
        if output not in self._outputs:
            self._outputs.add(output)
            self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _constant(self, name: str, value: Any) -> str:
        name = f"quantized/{name}"
        self.constants[name] = numpy_helper.from_array(np.asarray(value), name)
        return name
