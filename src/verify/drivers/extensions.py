"""Wraps `load_inline`: errors point into the user's file, builds are kept, and CUDA compiles without a GPU."""

import hashlib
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
    original, original_load = cpp_extension.load_inline, cpp_extension.load

    def load(*args: Any, **kwargs: Any) -> Any:
        module = original_load(*args, **kwargs)
        record_inputs(builds, inspect.signature(original_load).bind(*args, **kwargs).arguments)
        return module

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
        record_inputs(builds, arguments)
        is_loaded = True
        return module

    cpp_extension.load_inline, cpp_extension.load = load_inline, load


def record_inputs(builds: Path, arguments: dict[str, Any]) -> None:
    """Leaves the judge a depfile of what ninja's compilers read, and of the library that they made."""
    folder = builds / arguments["name"]
    if not folder.is_dir():
        return
    listing = subprocess.run(["ninja", "-t", "deps"], cwd=folder, capture_output=True, text=True, check=True).stdout
    read = [folder / line.strip() for line in listing.splitlines() if line.startswith(" ")]
    write_depfile(builds / f"{arguments['name']}.d", [*read, *folder.glob("*.so"), *include_folders(arguments)])


def include_folders(arguments: dict[str, Any]) -> list[Path]:
    flags = [*(arguments.get("extra_cflags") or []), *(arguments.get("extra_cuda_cflags") or [])]
    named = [flag.removeprefix("-I").strip() for flag in flags if flag.startswith("-I")]
    folders = map(Path, [*(arguments.get("extra_include_paths") or []), *named])
    # A relative one lies in this run's own temporary folder.
    return [folder for folder in folders if folder.is_absolute() and folder.is_dir()]


def write_depfile(depfile: Path, paths: list[Path]) -> None:
    escaped = (str(path).replace("$", "$$").replace("#", "\\#").replace(" ", "\\ ") for path in paths)
    depfile.write_text("output: " + " ".join(escaped), encoding="utf-8")


def located(source: str, job: Any) -> str:
    start = job["text"].find(source.split("\\")[0][:200])
    if start < 0 or not source.strip():
        return source
    line = job["text"].count("\n", 0, start) + 1
    return f"#line {line} {json.dumps(job['name'], ensure_ascii=False)}\n{source}"


def compile_only(arguments: dict[str, Any], job: Any, cpp_extension: Any) -> None:
    """Writes the two files that `load_inline` would, and compiles each without linking."""
    builds = Path(job["builds"])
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
        # The script may have read its sources from other files, so its own text does not stand for them.
        source, command = "\n".join(lines), [*common, *flags]
        stem = builds / hashlib.sha256(json.dumps([source, command]).encode()).hexdigest()
        if stem.with_suffix(".compiled").exists():
            continue
        path = Path(f"{stem}.{name}")
        path.write_text(source, encoding="utf-8")
        command += ["-MD", "-MF", f"{stem}.d", "-c", str(path)]
        built = subprocess.run(command, capture_output=True, text=True, check=False)
        if built.returncode:
            output = (built.stdout + built.stderr).replace(f"{stem}.", "")
            raise RuntimeError(f"Error building extension '{arguments['name']}':\n{output}")
        write_depfile(Path(f"{stem}.folders.d"), include_folders(arguments))
        stem.with_suffix(".compiled").touch()
