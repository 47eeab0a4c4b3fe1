"""Imports the heavy libraries once, then forks a child for each problem and each kernel.

The arguments are `gpu` or `stand-in`, and perhaps `once`.

Standard input is a socket. A request on it is a line of JSON, and comes with the socket that the child is to serve,
and with its Landlock rules if there are any.
With `once`, standard input is itself that socket, and no child is forked.
"""

import contextlib
import gc
import importlib.util
import json
import os
import select
import shutil
import socket
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NoReturn

from . import sandbox

# A child's status matters only after it has crashed, so it need not be noticed any sooner.
REAPING_SECONDS = 0.01
# A request holds a few paths and short filters.
REQUEST_BYTES = 1 << 16


def import_libraries(wants_gpu: bool) -> dict[str, Any]:
    """Says what this Python can do."""
    import torch

    # Asking the GPU's driver would initialise CUDA, which does not survive a fork.
    has_gpu = wants_gpu and torch.version.cuda is not None
    triton_version = None
    if importlib.util.find_spec("triton"):
        if not has_gpu:
            importlib.import_module(".standin", __package__).prepare()
        triton_version = importlib.import_module("triton").__version__
        if has_gpu:
            prepare_for_gpu()
    importlib.import_module(".problem", __package__)
    importlib.import_module(".candidate", __package__)
    return {"gpu": has_gpu, "torch": torch.__version__, "triton": triton_version}


def prepare_for_gpu() -> None:
    """Does once, and side by side, what each driver would otherwise wait for in turn. None of it starts a GPU."""
    nvidia = importlib.import_module("triton.backends.nvidia.driver")
    autotuner = importlib.import_module("triton.runtime.autotuner")
    compiler = importlib.import_module("triton.compiler.compiler")
    # The pool keeps errors to itself, and the first kernel that needs the step will meet them again.
    with ThreadPoolExecutor() as pool:
        # Builds the C module through which Triton calls CUDA.
        pool.submit(lambda: nvidia.CudaUtils())
        # Hashes all of Triton, for the keys of its cache. The function moved in version 3.4.
        pool.submit(lambda: (getattr(compiler, "triton_key", None) or autotuner.triton_key)())
        # Tensors with no memory need SymPy. A driver may not write its bytecode, and would take seconds each time.
        importlib.import_module("torch.fx.experimental.symbolic_shapes")


def use_cache(folder: str) -> None:
    """Gives Triton and Inductor a cache of this driver's own, which starts as a copy of the worker's."""
    # A cache that is full only costs time.
    with contextlib.suppress(OSError):
        if not os.listdir(folder):
            copy = tempfile.mkdtemp(dir=folder)
            shutil.copytree(os.environ["TRITON_CACHE_DIR"], copy, dirs_exist_ok=True)
            # Another driver of the same kernel may be looking, and must not see half of a library.
            for name in os.listdir(copy):
                os.rename(Path(copy, name), Path(folder, name))
    os.environ["TRITON_CACHE_DIR"] = folder
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.path.join(folder, "inductor")


def drive(role: str, connection: socket.socket) -> NoReturn:
    from .channel import Channel

    status = 0
    try:
        channel = Channel(connection)
        channel.serve(sys.modules[f"{__package__}.{role}"].Driver(channel))
    except BaseException as error:
        print("".join(traceback.format_exception_only(type(error), error)), file=sys.stderr)
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    # A kernel's threads and exit handlers must not keep the process alive.
    os._exit(status)


def fork(request: dict[str, Any], descriptors: list[int], control: socket.socket) -> int:
    if child := os.fork():
        for descriptor in descriptors:
            os.close(descriptor)
        return child
    try:
        # On this line, a kernel could take the socket that is meant for a problem's driver.
        control.close()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open(request["log"], os.O_WRONLY | os.O_APPEND), 1)
        os.dup2(1, 2)
        os.setpgid(0, request["group"])
        os.chdir(request["home"])
        os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = request["home"]
        os.environ.update(request["variables"])
        connection, *rulesets = descriptors
        sandbox.enter(rulesets, **request["rules"])
        use_cache(request["compiled"])
        drive(request["role"], socket.socket(fileno=connection))
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def serve(control: socket.socket) -> None:
    status_files: dict[int, Path] = {}
    while True:
        if select.select([control], [], [], REAPING_SECONDS if status_files else None)[0]:
            # A read ends with the message that carried descriptors, so requests never run together.
            line, descriptors, _, _ = socket.recv_fds(control, REQUEST_BYTES, 2)
            if not line:
                return
            request = json.loads(line)
            status_files[fork(request, descriptors, control)] = Path(request["status"])
        for child in list(status_files):
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                # The folder is gone if nobody waits for the status.
                with contextlib.suppress(FileNotFoundError):
                    status_files.pop(child).write_text(str(status))


def main() -> None:
    abilities = import_libraries(sys.argv[1] == "gpu")
    # Bytecode is dated to the second, so it would hide a quick edit of a module that a kernel imports.
    sys.dont_write_bytecode = True
    # A collection in a child would otherwise walk, and so copy, all that the libraries have made.
    gc.freeze()
    control = socket.socket(fileno=os.dup(0))
    if sys.argv[2:] == ["once"]:
        drive("candidate", control)
    control.sendall(json.dumps(abilities).encode() + b"\n")
    serve(control)
