"""A worker that advertises every operator, and fails each compilation with the error in argv[1]."""

import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).parents[2] / "harness/adapters/examples"))
from worker import HELLO, Json, Worker  # noqa: E402


class RejectingWorker(Worker):
    def answer(self, request: Json, payload: bytes) -> tuple[Json, bytes]:
        if request["call"] == "hello":
            return {key: value for key, value in HELLO.items() if key != "limits"}, b""
        if request["call"] == "compile":
            return {"error": {"kind": sys.argv[1], "message": "the graph is rejected"}}, b""
        return super().answer(request, payload)


RejectingWorker().serve()
