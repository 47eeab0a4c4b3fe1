"""Wraps `load_inline`: errors point into the user's file, builds are kept, and CUDA compiles without a GPU."""

import inspect
import json
import os
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from standins import Enough

is_loaded = False


def is_build_error(error: BaseException) -> bool:
    return str(error).startswith("Error building extension")


def install(job: Any, outcome: dict[str, Any]) -> None:
    if "cpp_extension" not in job["text"]:
        return
    if job["nvcc"]:
        os.environ.setdefault("CUDA_HOME", str(Path(job["nvcc"]).parents[1]))
    from torch.utils import cpp_extension

    builds = Path(job["builds"])
    os.environ["TORCH_EXTENSIONS_DIR"] = str(builds)
    # The judge holds a lock on this folder, so any lock of torch's is left from a run that was killed.
    for stale in builds.glob("**/lock"):
        stale.unlink()
    original = cpp_extension.load_inline

    def load_inline(*args: Any, **kwargs: Any) -> Any:
        global is_loaded
        arguments = inspect.signature(original).bind(*args, **kwargs).arguments
        for key in ("cpp_sources", "cuda_sources"):
            given = arguments.get(key) or []
            arguments[key] = [located(source, job) for source in ([given] if isinstance(given, str) else given)]
        if arguments["cuda_sources"] and job["device"] != "cuda":
            outcome["lacks_nvcc"] = job["nvcc"] is None
            if job["nvcc"]:
                compile_only(arguments, job, cpp_extension)
            outcome["unrunnable"] = "there is no NVIDIA GPU here, or torch was built without CUDA"
            raise Enough
        module = original(**{**arguments, "verbose": False, "build_directory": None})
        is_loaded = True
        return module

    cpp_extension.load_inline = load_inline


def located(source: str, job: Any) -> str:
    start = job["text"].find(source.split("\\")[0][:200])
    if start < 0 or not source.strip():
        return source
    line = job["text"].count("\n", 0, start) + 1
    return f"#line {line} {json.dumps(job['name'], ensure_ascii=False)}\n{source}"


def compile_only(arguments: dict[str, Any], job: Any, cpp_extension: Any) -> None:
    """Writes the two files that `load_inline` would, and compiles each without linking."""
    done = Path(job["builds"], f"{arguments['name']}.compiled")
    if done.exists():
        return
    is_bare = arguments.get("no_implicit_headers", False)
    functions = arguments.get("functions") or []
    uses = [
        f"static auto use_{at} = &{name};"
        for at, name in enumerate([functions] if isinstance(functions, str) else functions)
    ]
    host = [*([] if is_bare else ["#include <torch/extension.h>"]), *arguments["cpp_sources"], *uses]
    implicit = [] if is_bare else ["#include <torch/types.h>", "#include <cuda.h>", "#include <cuda_runtime.h>"]
    folders = [
        *cpp_extension.include_paths(),
        sysconfig.get_paths()["include"],
        *(arguments.get("extra_include_paths") or []),
    ]
    common = [
        job["nvcc"],
        "-std=c++20",
        "-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE",
        f"-DTORCH_EXTENSION_NAME={arguments['name']}",
    ]
    common += [f"-I{folder}" for folder in folders]
    device_flags = [*cpp_extension.COMMON_NVCC_FLAGS, "-arch=sm_90", *(arguments.get("extra_cuda_cflags") or [])]
    host_flags = [f"-Xcompiler={flag}" for flag in ["-fsyntax-only", *(arguments.get("extra_cflags") or [])]]
    for name, lines, flags in (
        ("cuda.cu", [*implicit, *arguments["cuda_sources"]], device_flags),
        ("main.cpp", host, host_flags),
    ):
        Path(name).write_text("\n".join(lines), encoding="utf-8")
        built = subprocess.run([*common, *flags, "-c", name], capture_output=True, text=True, check=False)
        if built.returncode:
            raise RuntimeError(f"Error building extension '{arguments['name']}':\n{built.stdout}{built.stderr}")
    done.touch()
