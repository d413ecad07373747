"""The example worker, but it commits the fault that the label of a graph's first operator names.

It keeps its notes in the working directory.
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).parents[2] / "harness/adapters/examples"))
from worker import Json, Worker  # noqa: E402


def is_first_time(event: str) -> bool:
    first = not Path(event).exists()
    Path(event).touch()
    return first


def commit(fault: str) -> None:
    """The faults of a dispatch."""
    if fault == "segfault" or (fault == "flake" and is_first_time("flaked")):
        print("last words", file=sys.stderr, flush=True)
        os.kill(os.getpid(), signal.SIGSEGV)
    if fault == "die-for-good":
        Path("dead").touch()
    if fault in ("exit", "die-for-good"):
        sys.exit(0)
    if fault == "hang" or (fault == "hang-once" and not Path("pids").exists()):
        daemon = subprocess.Popen(["sleep", "600"], start_new_session=True)
        Path("pids.new").write_text(f"{os.getpid()} {daemon.pid}")
        Path("pids.new").rename("pids")
        time.sleep(600)
    if fault == "garbage":
        print("Welcome to the board!", flush=True)
    hoard = []
    while fault in ("flood", "flood-stderr", "hoard"):
        block = b"x" * (1 << 20)
        if fault == "hoard":
            hoard.append(block)
            time.sleep(0.001)
        else:
            os.write(1 if fault == "flood" else 2, block)


class FaultyWorker(Worker):
    fault = ""

    def answer(self, request: Json, payload: bytes) -> tuple[Json, bytes]:
        call = request["call"]
        if call == "hello" and Path("dead").exists():
            sys.exit("the board is gone")
        if call == "compile":
            arguments = request["graph"]["operators"][0]["arguments"]
            self.fault = arguments[-1].get("options", {}).get("label", "")
            with open("compiled", "a", encoding="utf-8") as log:
                print(os.getpid(), self.fault, file=log)
        if call == "dispatch":
            commit(self.fault)
        if (call, self.fault) == ("compile", "slow-compile"):
            time.sleep(600)
        if call == "release" and self.fault in ("crash-on-release", "error-then-crash"):
            os.abort()
        is_error = call == "dispatch" and self.fault.startswith("error")
        if is_error or (call, self.fault) == ("compile", "refuse"):
            return {"error": {"kind": "OperationError", "message": "<no> & ]]> \x1b"}}, b""
        if (call, self.fault) == ("dispatch", "unwritten"):
            return {}, b""
        members, result = super().answer(request, payload)
        if (call, self.fault) == ("compile", "on-npu"):
            members = {"devices": [{"kind": "npu", "name": "X1"}]}
        if (call, self.fault) == ("read", "wrong-size"):
            result += b"\0"
        if (call, self.fault) == ("read", "wrong-id"):
            members = {"id": 0}
        if (call, self.fault) == ("read", "wrong-value"):
            result = result[:-4] + bytes(4)
        return members, result


FaultyWorker().serve()
