#!/usr/bin/env python3
"""seed_weights.py FOLDER: writes ONNX's nine light networks there, with seeded weights.

They ship with constant fills, under which all channels are alike and many faults cannot show.
"""

import importlib
import math
import sys
from pathlib import Path
from typing import Any

# By name, so that the linters need neither installed.
np: Any = importlib.import_module("numpy")
onnx: Any = importlib.import_module("onnx")


def weights_for(operator: str, position: int, shape: list[int], rng: Any) -> Any:
    """Values that keep the size of the activations about the same from layer to layer."""
    if operator in ("Conv", "Gemm") and position == 1:
        terms = math.prod(shape[1:]) if shape[0] > 1 else shape[-1]
        return rng.standard_normal(shape, dtype=np.float32) * math.sqrt(1.5 / terms)
    is_factor = operator == "Mul" or (operator == "BatchNormalization" and position in (1, 4))
    return rng.uniform(*((0.7, 1.1) if is_factor else (-0.1, 0.1)), shape).astype(np.float32)


def with_seeded_weights(model: Any) -> Any:
    graph = model.graph
    rng = np.random.default_rng(1)
    stored = {tensor.name: tensor for tensor in graph.initializer}
    inputs = [port for port in graph.input if port.name not in stored]
    users = {name: (node, i) for node in graph.node for i, name in enumerate(node.input)}
    for fill in (node for node in graph.node if node.op_type == "ConstantOfShape"):
        shape = onnx.numpy_helper.to_array(stored.pop(fill.input[0])).tolist()
        user, position = users[fill.output[0]]
        while user.op_type in ("Reshape", "Unsqueeze"):
            user, position = users[user.output[0]]
        values = weights_for(user.op_type, position, shape, rng)
        stored[fill.output[0]] = onnx.numpy_helper.from_array(values, fill.output[0])
    nodes = [node for node in graph.node if node.op_type != "ConstantOfShape"]
    # A softmax of large numbers is all zeros and a one, so its input is an output too.
    outputs = list(graph.output)
    if nodes[-1].op_type == "Softmax":
        outputs.append(onnx.helper.make_value_info(nodes[-1].input[0], outputs[0].type))
    seeded = onnx.helper.make_graph(nodes, graph.name, inputs, outputs, list(stored.values()))
    return onnx.helper.make_model(seeded, opset_imports=model.opset_import, ir_version=7)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for file in sorted(Path(onnx.__file__).parent.glob("backend/test/data/light/*.onnx")):
        onnx.save(with_seeded_weights(onnx.load(file)), folder / file.name.removeprefix("light_"))


if __name__ == "__main__":
    main()
