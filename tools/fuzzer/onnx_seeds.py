"""Small ONNX models: those of ONNX's own tests, and one for each thing that they lack."""

import pathlib
import struct
from collections.abc import Iterator, Sequence

TEST_DATA = pathlib.Path("/usr/share/libonnx-testdata/data")
FLOAT, INT8, INT64, INT4 = 1, 3, 7, 22
Attribute = int | float | str | bytes | list[int]  # Bytes are a graph.


def field(number: int, value: int | str | bytes) -> bytes:
    """One field of a protobuf message. The numbers are those of onnx.proto."""

    def varint(n: int) -> bytes:
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    if isinstance(value, int):
        return varint(number << 3) + varint(value % 2**64)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def fields(number: int, values: Sequence[int | str | bytes]) -> bytes:
    return b"".join(field(number, value) for value in values)


def attribute(name: str, value: Attribute) -> bytes:
    if isinstance(value, float):
        return field(1, name) + b"\x15" + struct.pack("<f", value) + field(20, 1)
    if isinstance(value, list):
        return field(1, name) + fields(8, value) + field(20, 7)
    number, kind = {int: (3, 2), str: (4, 3), bytes: (6, 5)}[type(value)]
    return field(1, name) + field(number, value) + field(20, kind)


def node(op: str, inputs: str, output: str = "y", **attributes: Attribute) -> bytes:
    """`inputs` are separated by commas."""
    listed = fields(5, [attribute(*item) for item in attributes.items()])
    return fields(1, inputs.split(",")) + field(2, output) + field(4, op) + listed


def given(name: str, *shape: int, kind: int = FLOAT) -> bytes:
    dimensions = fields(1, [field(1, size) for size in shape])
    return field(11, field(1, name) + field(2, field(1, field(1, kind) + field(2, dimensions))))


def constant(name: str, shape: list[int], kind: int, data: bytes) -> bytes:
    return field(5, fields(1, shape) + field(2, kind) + field(8, name) + data)


def integers(name: str, *values: int) -> bytes:
    return constant(name, [len(values)], INT64, field(9, struct.pack(f"<{len(values)}q", *values)))


def graph(nodes: list[bytes], *sources: bytes) -> bytes:
    return fields(1, nodes) + b"".join(sources) + field(12, field(1, "y"))


def model(nodes: list[bytes], *sources: bytes, opset: int = 24) -> bytes:
    return field(1, 10) + field(7, graph(nodes, *sources)) + field(8, field(2, opset))


def untested_models() -> Iterator[bytes]:
    image, words = given("x", 1, 4, 3, 3), given("x", 1, 2, 8)
    for op in "Mish Swish GlobalLpPool LpNormalization ReduceProd LogSoftmax Cosh".split():
        yield model([node(op, "x")], image)
    yield model([node("Softmax", "x", axis=1)], image, opset=11)
    for equation in "...ij,...jk", "abii,acjk->bjk", "abij,abij->":
        yield model([node("Einsum", "x,x", equation=equation)], image)
    sizes = integers("s", 3, 1, 2), integers("m", -1), integers("e", -9)
    for op in "ReduceProd", "ReduceMax":
        yield model([node("Slice", "s,m,e,,m", "t"), node(op, "t")], *sizes)
    branch = graph([node("Neg", "x")])
    yield model([node("If", "m", then_branch=branch, else_branch=branch)], image, sizes[1])
    scales = field(1, "scales") + field(7, struct.pack("<4f", 1, 1, 2, 1.5)) + field(20, 6)
    yield model([node("Upsample", "x") + field(5, scales)], image, opset=7)
    activations = field(5, field(1, "activations") + fields(9, ["Relu", "Relu"]) + field(20, 8))
    rnn = node("RNN", "x,x,x", direction="bidirectional") + activations
    yield model([rnn], given("x", 2, 2, 2))
    yield model([node("Gelu", "x", approximate="tanh")], image)
    yield model([node("BitwiseNot", "x")], given("x", 2, kind=INT8))
    yield model([node("LpPool", "x", kernel_shape=[2, 2], p=3, ceil_mode=1)], image)
    yield model([node("GroupNormalization", "x,s,s", num_groups=2)], image, given("s", 4))
    yield model([node("RMSNormalization", "x,s", axis=-1)], image, given("s", 3))
    yield model([node("CenterCropPad", "x,s", axes=[2, 3])], image, integers("s", 2, 5))
    for mode in "wrap", "reflect":
        pads = integers("p", 4, -1), integers("a", 2)
        yield model([node("Pad", "x,p,,a", mode=mode)], image, *pads)
    for policy in "not_larger", "not_smaller":
        resize = node("Resize", "x,,,s", axes=[2, 3], keep_aspect_ratio_policy=policy, antialias=1)
        yield model([resize], image, integers("s", 4, 7))
    cache = given("m", 2, 3), given("p", 1, 2, 1, 4)
    attention = node("Attention", "x,x,x,m,p,p", q_num_heads=2, kv_num_heads=2, is_causal=1)
    yield model([attention], words, *cache)
    attention = node("Attention", "x,x,x,,,,n", softcap=2.0, qk_matmul_output_mode=1)
    yield model([attention], image, given("n", 1, kind=INT64))
    rotary = node("RotaryEmbedding", "x,t,t,p", num_heads=2, interleaved=1, rotary_embedding_dim=2)
    yield model([rotary], words, given("t", 5, 1), given("p", 1, 2, kind=INT64))
    nibbles = given("x", 2, 6, kind=INT4), constant("z", [2, 3], INT4, field(9, b"abc"))
    yield model([node("DequantizeLinear", "x,s,z", block_size=2)], given("s", 2, 3), *nibbles)
    yield model([node("DequantizeLinear", "z,s,v", axis=0)], given("s", 2), nibbles[1],
                constant("v", [2], INT4, field(5, 17)))
    yield model([node("Cast", "x", to=FLOAT)], nibbles[0])
    yield model([node("ConvInteger", "x,x")], given("x", 1, 300, 1, 1, kind=INT8))
    yield model([node("MatMulInteger", "x,x")], given("x", 300, kind=INT8))
    entries = {"location": "x.npy", "offset": "8", "length": "8"}
    place = fields(13, [field(1, key) + field(2, value) for key, value in entries.items()])
    yield model([node("Neg", "w")], constant("w", [2], FLOAT, place + field(14, 1)))

    inherited = field(5, field(1, "alpha") + field(21, "a") + field(20, 1))
    body = fields(7, [node("Elu", "i", "t") + inherited, node("Add", "t,i", "o")])
    function = field(1, "F") + field(4, "i") + field(5, "o") + body + field(11, attribute("a", 1.0))
    yield model([node("F", "x", "t", a=0.5), node("F", "t")], image) + field(25, function)


def test_models() -> Iterator[bytes]:
    """Each as it is, with its inputs but the first as constants, and with all as constants."""
    for file in sorted(TEST_DATA.glob("*/*/model.onnx")):
        if file.stat().st_size > 2000:
            continue
        inputs = sorted(file.parent.glob("test_data_set_0/input_*.pb"))
        for first in sorted({0, 1, len(inputs)}):
            small = [path.read_bytes() for path in inputs[first:] if path.stat().st_size < 400]
            # Protobuf merges a second graph into the first.
            yield file.read_bytes() + field(7, fields(5, small))
