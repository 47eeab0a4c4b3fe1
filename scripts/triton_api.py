#!/usr/bin/env python3
"""Writes the table of what each Triton compiler offers in `triton.language` and in Gluon.

Usage: scripts/triton_api.py TOOLCHAINS

TOOLCHAINS is the folder that .ci/toolchains fills. A line of the table has four tab-separated columns:

1. A name relative to `triton.language`; `gluon.NAME` for one in Gluon's `language`; `tensor.NAME` for a member of a
   block; `option.NAME` for a launch keyword of NVIDIA's or Ascend's back end, and `amd_option.NAME` for one of AMD's.
2. Its kind: `function`, `dtype`, `module`, `class` or `value`.
3. A function's parameters as a kernel passes them. `=` marks a default, `()` means none, and empty means unknown.
4. The platforms that have the name with that kind and those parameters.

A module with no lines under it was not entered: its members are unknown, not absent.
"""

import contextlib
import importlib
import inspect
import json
import pkgutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

PLATFORMS = ("triton@3.2", "triton@3.6", "triton@3.8", "triton@3.9", "ascend@3.2", "ascend@3.6")
TABLE = Path(__file__).resolve().parent.parent / "src/analysis/triton/api.tsv"
ROOT = "triton.language"
GLUON = "triton.experimental.gluon.language"
COMPILER_PARAMETERS = {"_builder", "_semantic", "_generator"}

Row = tuple[str, str, str]


def main(arguments: list[str]) -> None:
    match arguments:
        case ["--describe", platform]:
            with contextlib.redirect_stdout(sys.stderr):
                rows = describe(platform)
            json.dump(rows, sys.stdout)
        case [toolchains] if not toolchains.startswith("-"):
            TABLE.write_text(table(Path(toolchains)))
        case _:
            sys.exit(__doc__)


def table(toolchains: Path) -> str:
    """Merges what each compiler, in its own interpreter, says of itself."""
    platforms: dict[Row, list[str]] = defaultdict(list)
    for platform in PLATFORMS:
        python = toolchains / platform.replace("@", "-") / "bin/python"
        if not python.exists():
            sys.exit(f"error: `{python}` is missing; run .ci/toolchains")
        for name, kind, signature in json.loads(subprocess.check_output([python, __file__, "--describe", platform])):
            platforms[name, kind, signature].append(platform)
    return "".join(sorted("\t".join((*row, ",".join(found))) + "\n" for row, found in platforms.items()))


def describe(platform: str) -> list[Row]:
    language = importlib.import_module(ROOT)
    # Making a back end installs its patches to the language, as the first launch would.
    options = list(launch_options(platform))
    return sorted({*module_members(language, ()), *tensor_members(language), *gluon_members(platform), *options})


def launch_options(platform: str) -> Iterator[Row]:
    from triton.backends.compiler import GPUTarget
    from triton.compiler.compiler import make_backend

    target = GPUTarget("npu", "Ascend910B4", 0) if platform.startswith("ascend") else GPUTarget("cuda", 80, 32)
    names = set(vars(make_backend(target).parse_options({})))
    # Ascend strips its retired options from a launch, with a warning, before the launcher checks the rest.
    names.update(getattr(sys.modules.get("triton.backends.ascend.utils"), "_DEPRECATED_NPU_OPTIONS", ()))
    for name in names:
        yield f"option.{name}", "value", ""
    if platform.startswith("triton"):
        for name in vars(make_backend(GPUTarget("hip", "gfx942", 64)).parse_options({})):
            yield f"amd_option.{name}", "value", ""


def gluon_members(platform: str) -> Iterator[Row]:
    """The vendors' modules under Gluon are not entered: they change with every release."""
    if platform.startswith("ascend"):
        return
    try:
        gluon = importlib.import_module(GLUON)
    except ModuleNotFoundError:
        return
    yield "gluon", "module", ""
    members = dict(submodules(gluon)) | {name: getattr(gluon, name) for name in dir(gluon) if not is_dunder(name)}
    for name, value in members.items():
        yield f"gluon.{name}", *classify(value)


def module_members(module: ModuleType, path: tuple[str, ...]) -> Iterator[Row]:
    members = {name: getattr(module, name) for name in dir(module) if not is_dunder(name)}
    for name, submodule in submodules(module):
        members.setdefault(name, submodule)
    for name, value in members.items():
        yield ".".join((*path, name)), *classify(value)
        if isinstance(value, ModuleType) and name != "semantic" and is_child(value, module, name):
            yield from module_members(value, (*path, name))


def submodules(package: ModuleType) -> Iterator[tuple[str, ModuleType]]:
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        try:
            yield found.name, importlib.import_module(f"{package.__name__}.{found.name}")
        except ImportError as error:
            print(f"warning: skipped `{package.__name__}.{found.name}`: {error}", file=sys.stderr)


def is_child(module: ModuleType, parent: ModuleType, name: str) -> bool:
    """Only a step down the package tree is followed, which rules out foreign modules, aliases and circles."""
    return module.__name__ == f"{parent.__name__}.{name}"


def tensor_members(language: ModuleType) -> Iterator[Row]:
    block = language.tensor(None, language.block_type(language.float32, [16]))
    for name in dir(block):
        if is_dunder(name):
            continue
        member = inspect.getattr_static(block, name)
        is_method = name not in vars(block) and is_function(member)
        yield (
            (f"tensor.{name}", "function", parameters(member, skip=1)) if is_method else (f"tensor.{name}", "value", "")
        )


def classify(value: Any) -> tuple[str, str]:
    if isinstance(value, ModuleType):
        return "module", ""
    if isinstance(value, type):
        return "class", ""
    if any(base.__name__ == "dtype" for base in type(value).__mro__):
        return "dtype", ""
    if is_function(value):
        return "function", parameters(value)
    return "value", ""


def is_function(value: Any) -> bool:
    return inspect.isroutine(value) or is_jit(value)


def is_jit(value: Any) -> bool:
    return any(base.__name__ in ("JITFunction", "JITCallable") for base in type(value).__mro__)


def parameters(function: Any, skip: int = 0) -> str:
    try:
        declared = list(inspect.signature(function.fn if is_jit(function) else function).parameters.values())
    except (TypeError, ValueError):
        return ""
    if declared and declared[0].kind != inspect.Parameter.VAR_POSITIONAL:
        declared = declared[skip:]
    words: list[str] = []
    for parameter in declared:
        if parameter.name in COMPILER_PARAMETERS:
            continue
        if parameter.kind == parameter.VAR_POSITIONAL:
            words.append("*args")
        elif parameter.kind == parameter.VAR_KEYWORD:
            words.append("**kwargs")
        else:
            if parameter.kind == parameter.KEYWORD_ONLY and not {"*", "*args"} & set(words):
                words.append("*")
            words.append(parameter.name + ("" if parameter.default is parameter.empty else "="))
    return " ".join(words) or "()"


def is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


if __name__ == "__main__":
    main(sys.argv[1:])
