#!/usr/bin/env python3
"""A worker that runs graphs of relu and leakyRelu on float32. Start yours from it.

    nnconform run --backend 'exec:python3 harness/adapters/examples/worker.py' \\
        --claim harness/adapters/examples/claim.json

Standard output carries the protocol (docs/protocol.md), so print to standard error.
"""

import json
import sys
from array import array
from typing import Any

Json = dict[str, Any]

FLOATS = {"input": {"dataTypes": ["float32"]}}
HELLO = {
    "protocol": 1,
    "name": "example-worker",
    "version": "1.0",
    "devices": [{"kind": "cpu", "name": "plain Python"}],
    "limits": {"relu": FLOATS, "leakyRelu": FLOATS},
}


def run_operator(name: str, x: bytes, options: Json) -> bytes:
    values = array("f", x)
    if name == "relu":
        return array("f", (0.0 if v <= 0 else v for v in values)).tobytes()
    alpha = array("f", [float(options.get("alpha", 0.01))])[0]
    return array("f", (alpha * v if v < 0 else v for v in values)).tobytes()


def run_graph(graph: Json, constants: bytes, inputs: dict[str, bytes]) -> dict[str, bytes]:
    values = dict(inputs)
    for name, operand in graph["inputs"].items():
        if operand.get("constant"):
            start = operand["data"]["offset"]
            values[name] = constants[start : start + operand["data"]["bytes"]]
    for call in graph["operators"]:
        arguments = {key: value for item in call["arguments"] for key, value in item.items()}
        x = values[arguments["input"]]
        values[call["outputs"]] = run_operator(call["name"], x, arguments.get("options", {}))
    outputs = graph["expectedOutputs"]
    return {name: values[output.get("operand", name)] for name, output in outputs.items()}


class Worker:
    def __init__(self) -> None:
        self.graphs: dict[int, tuple[Json, bytes]] = {}
        self.buffers: dict[int, bytes] = {}

    def answer(self, request: Json, payload: bytes) -> tuple[Json, bytes]:
        """Gives the members of the reply, and its payload."""
        call, handle = request["call"], request.get("handle", 0)
        if call == "hello":
            return HELLO, b""
        if call == "read":
            return {}, self.buffers[handle]
        if call == "compile":
            self.graphs[handle] = request["graph"], payload
        elif call == "allocate":
            size = 4
            for dimension in request["descriptor"]["shape"]:
                size *= dimension
            self.buffers[handle] = bytes(size)
        elif call == "write":
            self.buffers[handle] = payload
        elif call == "dispatch":
            inputs = {name: self.buffers[item] for name, item in request["inputs"].items()}
            for name, result in run_graph(*self.graphs[handle], inputs).items():
                self.buffers[request["outputs"][name]] = result
        elif call == "release":
            self.graphs.pop(handle, None)
            self.buffers.pop(handle, None)
        elif call != "finish":
            return {"error": {"kind": "NotSupportedError", "message": f"no call {call}"}}, b""
        return {}, b""

    def serve(self) -> None:
        requests, replies = sys.stdin.buffer, sys.stdout.buffer
        while line := requests.readline():
            request = json.loads(line)
            members, payload = self.answer(request, requests.read(request.get("bytes", 0)))
            reply = {"id": request["id"], "bytes": len(payload), **members}
            replies.write(json.dumps(reply).encode() + b"\n" + payload)
            replies.flush()


if __name__ == "__main__":
    Worker().serve()
