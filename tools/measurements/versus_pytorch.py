#!/usr/bin/env python3
"""Times the OpenCL backend beside PyTorch (cuBLAS and cuDNN) on one NVIDIA GPU.

Both times are the median wall time of one dispatch and the wait for it. PyTorch replays a CUDA
graph, with TF32 off and cuDNN's autotuning on.
"""

import argparse
import importlib
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# By name, so that the linters do not need it installed.
torch: Any = importlib.import_module("torch")
functional = torch.nn.functional

Json = dict[str, Any]
SECONDS_PER_CASE = 0.05


def permute_axes(tensor: Any, source_layout: str, target_layout: str) -> Any:
    return tensor.permute([source_layout.index(axis) for axis in target_layout])


def run_conv2d(arguments: Json) -> Any:
    """An nhwc image stays in that order in memory, which selects cuDNN's channels-last kernels."""
    layout = arguments["inputLayout"]
    top, bottom, left, right = arguments["padding"]
    if (top, left) != (bottom, right):
        raise ValueError(f"padding {arguments['padding']} is not symmetric")
    output = functional.conv2d(
        permute_axes(arguments["input"], layout, "nchw"),
        permute_axes(arguments["filter"], arguments["filterLayout"], "oihw"),
        arguments["bias"], arguments["strides"], (top, left), 1, arguments["groups"])
    return permute_axes(output, "nchw", layout)


# Only the options that gpu_workloads.json uses.
OPERATORS: dict[str, Callable[[Json], Any]] = {
    "add": lambda x: x["a"] + x["b"],
    "conv2d": lambda x: run_conv2d({"inputLayout": "nchw", "filterLayout": "oihw", "groups": 1,
                                    "padding": [0] * 4, "strides": [1, 1], **x}),
    "gelu": lambda x: functional.gelu(x["input"]),
    "layerNormalization": lambda x: functional.layer_norm(
        x["input"], x["scale"].shape, x["scale"], x["bias"]),
    "matmul": lambda x: x["a"] @ x["b"],
    "mul": lambda x: x["a"] * x["b"],
    "reduceL2": lambda x: torch.linalg.vector_norm(x["input"], dim=x["axes"]),
    "reduceMean": lambda x: x["input"].mean(x["axes"]),
    "reduceSum": lambda x: x["input"].sum(x["axes"]),
    "relu": lambda x: x["input"].relu(),
    "softmax": lambda x: x["input"].softmax(x["axis"]),
    "transpose": lambda x: x["input"].permute(x["permutation"]),
}


def run_graph(graph: Json, inputs: Json) -> Any:
    """Returns the last operator's output, in row-major order."""
    operands = dict(inputs)
    for call in graph["operators"]:
        arguments = {key: value for item in call["arguments"] for key, value in item.items()}
        arguments |= arguments.pop("options", {})
        operands[call["outputs"]] = OPERATORS[call["name"]]({
            key: operands.get(value, value) if isinstance(value, str) else value
            for key, value in arguments.items()})
    return operands[graph["operators"][-1]["outputs"]].contiguous()


def measure_replay_seconds(function: Callable[[], Any]) -> float:
    for _ in range(3):
        function()
    cuda_graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(cuda_graph):
        function()
    samples = []
    deadline = time.perf_counter() + SECONDS_PER_CASE
    stream = torch.cuda.current_stream()
    while (start := time.perf_counter()) < deadline:
        cuda_graph.replay()
        stream.synchronize()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples[len(samples) // 3:])


def measure_graph(graph: Json) -> tuple[float, float]:
    """Returns PyTorch's time, and that of a device copy that moves the operands' total bytes."""
    inputs = {
        name: torch.empty(operand["descriptor"]["shape"], device="cuda",
                          dtype=getattr(torch, operand["descriptor"]["dataType"])).uniform_(-1, 1)
        for name, operand in graph["inputs"].items()}
    byte_count = sum(tensor.nbytes for tensor in [*inputs.values(), run_graph(graph, inputs)])
    source = torch.randint(256, [byte_count // 2], dtype=torch.uint8, device="cuda")
    target = torch.empty_like(source)
    return (measure_replay_seconds(lambda: run_graph(graph, inputs)),
            measure_replay_seconds(lambda: target.copy_(source)))


def measure_pytorch(export_directory: Path) -> dict[str, tuple[float, float]]:
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    manifest = json.loads((export_directory / "manifest.json").read_text())
    graph_paths = {entry["case"]: export_directory / entry["folder"] / "graph.json"
                   for entry in manifest["cases"]}
    return {case: measure_graph(json.loads(path.read_text())) for case, path in graph_paths.items()}


def measure_opencl(program: str, workloads: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as directory:
        report = Path(directory, "bench.json")
        subprocess.run([program, "bench", workloads, "--backend", "opencl", "--no-check",
                        "--seconds", str(SECONDS_PER_CASE), "--json", report], check=True,
                       stdout=subprocess.DEVNULL)
        return {row["case"]: row["seconds"] for row in json.loads(report.read_text())["results"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the nnconform executable")
    parser.add_argument("workloads", nargs="?", help="a case file (default: gpu_workloads.json)",
                        default=str(Path(__file__).with_name("gpu_workloads.json")))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        # The export uses no GPU time, so it overlaps the first measurement.
        export_command = [options.program, "export", options.workloads, "-o", directory]
        with subprocess.Popen(export_command, stdout=subprocess.DEVNULL):
            opencl_seconds = measure_opencl(options.program, options.workloads)
        pytorch_seconds = measure_pytorch(Path(directory))

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, "
          f"cuDNN {torch.backends.cudnn.version()}; times in microseconds")
    print(f"{'case':58}{'opencl':>9}{'PyTorch':>9}{'copy':>9}{'speed':>8}")
    speeds: dict[str, list[float]] = {}
    for case, seconds in opencl_seconds.items():
        peer_seconds, copy_seconds = pytorch_seconds[case]
        speeds.setdefault(case.split()[-1], []).append(peer_seconds / seconds)
        print(f"{case:58}{seconds * 1e6:9.1f}{peer_seconds * 1e6:9.1f}{copy_seconds * 1e6:9.1f}"
              f"{peer_seconds / seconds:7.2f}x")
    for data_type, ratios in speeds.items():
        print(f"{data_type}: geometric mean {statistics.geometric_mean(ratios):.2f}x, "
              f"minimum {min(ratios):.2f}x, of {len(ratios)} cases")


if __name__ == "__main__":
    main()
