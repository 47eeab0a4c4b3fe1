"""Imports the heavy libraries once, then forks a child for each job.

Usage: worker.py run|triton|ascend gpu|cpu [once]

A request is a line of JSON on standard input. Its folder holds `job.json`, and gets `log` and, at the end, `status`.
"""

import contextlib
import importlib
import importlib.util
import json
import os
import select
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any, NoReturn


def load(role: str, has_gpu: bool) -> dict[str, Any]:
    if role != "run":
        importlib.import_module("lowering").prepare(role)
        return {"gpu": False, "torch": None, "triton": sys.modules["triton"].__version__}
    torch = importlib.import_module("torch")
    # Asking the driver would initialise CUDA, which does not survive a fork.
    has_gpu = has_gpu and torch.version.cuda is not None
    version = None
    if importlib.util.find_spec("triton"):
        os.environ["TRITON_INTERPRET"] = "0" if has_gpu else "1"
        version = importlib.import_module("triton").__version__
    importlib.import_module("problem")
    importlib.import_module("candidate")
    return {"gpu": has_gpu, "torch": torch.__version__, "triton": version}


def work() -> NoReturn:
    status = 0
    try:
        job = json.loads(Path("job.json").read_text(encoding="utf-8"))
        sys.modules[job["module"]].run(job)
    except BaseException as error:
        print("".join(traceback.format_exception_only(error)), file=sys.stderr)
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def start(folder: str, group: int) -> int:
    if child := os.fork():
        return child
    try:
        os.setpgid(0, group)
        os.chdir(folder)
        os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = folder
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open("log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
        os.dup2(1, 2)
        work()
    finally:
        os._exit(1)


def serve() -> None:
    running: dict[int, Path] = {}
    pending = b""
    while True:
        if select.select([0], [], [], 0.003 if running else None)[0]:
            if not (received := os.read(0, 65536)):
                return
            *lines, pending = (pending + received).split(b"\n")
            for request in map(json.loads, lines):
                running[start(request["folder"], request["group"])] = Path(request["folder"])
        for child in list(running):
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                report(running.pop(child), status)


def report(folder: Path, status: int) -> None:
    # The folder is gone if the job ran out of time.
    with contextlib.suppress(FileNotFoundError):
        (folder / "status").write_text(str(status))


if __name__ == "__main__":
    abilities = load(sys.argv[1], sys.argv[2] == "gpu")
    if sys.argv[3:] == ["once"]:
        work()
    print(json.dumps(abilities), flush=True)
    serve()
