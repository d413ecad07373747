"""Writes a folder of seeds for each reader. It runs in the root of the source tree.

usage: write_seeds.py NNCONFORM FOLDER
"""

import hashlib
import json
import pathlib
import struct
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import onnx_seeds


def output_of(*arguments: str, stdin: str = "") -> Any:
    command = [sys.argv[1], *arguments]
    return json.loads(subprocess.run(command, input=stdin, capture_output=True, text=True).stdout)


def files(pattern: str) -> list[Any]:
    return [json.loads(path.read_text()) for path in sorted(pathlib.Path().glob(pattern))]


def small_cases() -> list[Any]:
    """One for each operator, scenario and kind of graph that the smoke tier has."""
    tests = output_of("eval", "--smoke", "--max-elements", "64", "testcases/suite")["tests"]
    return list({test["name"].split()[0]: test for test in tests}.values())


def shortened(row: Any, which: int) -> Any:
    """A table's row with one of its inner rows, and at most two choices for each variable."""
    short = {key: value[:2] if key.startswith("each ") and isinstance(value, list) else value
             for key, value in row.items()}
    if "rows" in row:
        short["rows"] = [shortened(row["rows"][which % len(row["rows"])], which)]
    return short


def cases() -> Iterator[Any]:
    tests = small_cases()
    for file in files("testcases/suite/*.json"):
        for test in file["tests"][:3]:
            if "with" in test:
                tests += [test | {"with": shortened(test["with"], which)} for which in (0, 3, -1)]
    operand = {"descriptor": {"shape": [2, 3], "dataType": "float32"}, "data": {"npy": "x.npy"}}
    call = {"name": "neg", "arguments": [{"input": "x", "options": {"label": "n"}}], "outputs": "y"}
    outputs = {"z": {"operand": "y", "data": "1e-46"}}
    graph = {"inputs": {"x": operand}, "operators": [call], "expectedOutputs": outputs}
    tolerance = {"metricType": "ATOL", "value": 0.5}
    tests.append({"name": "t", "graph": graph, "tolerance": tolerance, "scenario": "repeat"})
    for kind in "uniform integers magnitudes cancelling ramp shuffle patterns".split():
        for data_type in "float16", "int64":
            recipe = {"recipe": kind, "min": 1, "max": 9, "step": 1, "stride": 2, "density": 0.5,
                      "plant": "special", "first": -1, "every": 4}
            operand = {"descriptor": {"shape": [5], "dataType": data_type}, "data": recipe}
            tests.append({"name": "t", "graph": graph | {"inputs": {"x": operand}}})
    return ({"version": 1, "tests": [test]} for test in tests)


def requests() -> Iterator[Any]:
    for test in small_cases():
        graph = test["graph"]
        ports: dict[str, dict[str, int]] = {"inputs": {}, "outputs": {}}
        calls = [{"call": "hello", "protocol": 1}, {"call": "validate", "graph": graph},
                 {"call": "compile", "handle": 0, "graph": graph, "bytes": 512}]
        for side, key in ("inputs", "inputs"), ("outputs", "expectedOutputs"):
            for name, operand in graph[key].items():
                operand["data"] = {"offset": 0}
                if not operand.get("constant"):
                    handle = ports[side][name] = len(calls)
                    calls.append({"call": "allocate", "handle": handle} | operand)
        calls.append({"call": "dispatch", "handle": 0, **ports})
        for call in "write", "read", "release", "finish":
            calls.append({"call": call, "handle": 3, "bytes": 4 if call == "write" else 0})
        yield [call | {"id": number} for number, call in enumerate(calls)]


def replies() -> Iterator[Any]:
    hello = output_of("worker", "reference", stdin='{"id": 1, "call": "hello", "protocol": 1}\n')
    kept = "preferredInputLayout maxTensorByteLength input constant output relu".split()
    hello["limits"] = {key: hello["limits"][key] for key in kept} | {"notes": ["a note"]}
    validated = {"outputs": {"y": {"shape": [1], "dataType": "float32"}}}
    script = [hello, validated, {"devices": hello["devices"]}, {}, {}, {}, {}, {}, {"bytes": 4}]
    yield script
    for length in range(len(script)):
        yield script[:length] + [{"error": {"kind": "TypeError", "message": "no"}}]


def results() -> Iterator[Any]:
    fault = "mutant:softmax: does not subtract the maximum"
    for backend in fault, "recorded":
        yield output_of("run", "suite:softmax", "--filter", "*float32*large*", "--json", "-",
                        "--backend", "reference", "--backend", backend)


def baselines() -> Iterator[Any]:
    for flag in "--json", "--write-baseline":
        yield output_of("run", "suite:neg", "--filter", "* length [17]", flag, "-",
                        "--backend", "reference", "--backend", "simd")


def profiles() -> Iterator[Any]:
    for profile in files("reference/profiles/*.json"):
        for rule in profile.get("rules", [{}]):
            yield profile | {"extends": "base.json", "rules": [rule]}
    yield {"extends": "exact"}


def arrays() -> Iterator[bytes]:
    for version, length in (b"\1\0", "<H"), (b"\3\0", "<I"):
        for dtype in ">f4", "<i8", "|i1", "|b1":
            header = f"{{'descr': '{dtype}', 'fortran_order': True, 'shape': (2, 3), }}\n".encode()
            start = b"\x93NUMPY" + version + struct.pack(length, len(header))
            yield start + header + bytes(6 * int(dtype[2]))


CLAIM = {
    "dataTypes": ["float16"],
    "maxRank": 4,
    "operators": {"add": {"maxDimension": 9}, "softmax": {"minRank": 2, "maxElements": 99}},
    "quantizedGroups": {"conv2d+relu": {"dataTypes": ["int8"]}},
}
DRAFT = {
    "name": "draft",
    "inputs": [{"name": "x", "dataTypes": ["float32"], "ranks": [1, 4]},
               {"name": "w", "optional": True}],
    "options": {"times": 2, "axes": [0], "how": ["reduceSum", "reduceMax"], "keep": False},
    "operators": [{"name": "$how", "arguments": [{"input": "x"}], "outputs": "y"}],
    "outputs": ["y"],
}

SEEDS = {
    "baseline": baselines(),
    "cases": cases(),
    "claim": files("harness/adapters/examples/claim.json") + [CLAIM],
    "definition": files("harness/audit/definitions/*.json") + [DRAFT],
    "npy": arrays(),
    "onnx": [*onnx_seeds.untested_models(), *onnx_seeds.test_models()],
    "profile": profiles(),
    "replies": replies(),
    "requests": requests(),
    "results": results(),
}

for reader, seeds in SEEDS.items():
    folder = pathlib.Path(sys.argv[2], reader)
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        data = seed if isinstance(seed, bytes) else json.dumps(seed).encode()
        (folder / hashlib.sha1(data).hexdigest()).write_bytes(data)
