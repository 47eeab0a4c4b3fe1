"""Really compiles the launches that the interpreter saw, with no device: to a cubin, or through memory planning."""

import ast
import contextlib
import importlib
import json
import os
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import triton
import triton.language as tl
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler.compiler import ASTSource, make_backend

# The Ascend package lacks the tool that follows memory planning, so this failure means that all before it passed.
PLANNED = "Failed to compile BiShengLIR to binary"
SHARED_MEMORY = 232448
IS_ASCEND = "ascend" in triton.backends.backends
IS_3_2 = triton.__version__.startswith("3.2.")
TARGET = GPUTarget("npu", "Ascend910B4", 0) if IS_ASCEND else GPUTarget("cuda", 90, 32)


def prepare(role: str) -> None:
    if (role == "ascend") != IS_ASCEND:
        raise ImportError(f"its `triton` is {'' if IS_ASCEND else 'not '}triton-ascend")
    if IS_ASCEND and not IS_3_2:
        os.environ["ASCEND_HOME_PATH"] = os.getcwd()
        chip = SimpleNamespace(
            get_aicore_num=lambda: 20,
            get_aivector_core_num=lambda: 40,
            get_device_limit=lambda: (20, 40),
            get_arch=lambda: TARGET.arch,
        )
        vars(importlib.import_module("triton.backends.ascend.compiler"))["NPUUtils"] = lambda: chip
        triton.runtime.driver.set_active(SimpleNamespace(utils=chip, get_current_target=lambda: TARGET))


def load(text: str) -> dict[str, Any]:
    """Executes only what jit functions can refer to, since torch may not be installed here."""
    path = Path("lowered.py").resolve()
    path.write_text(text, encoding="utf-8")
    tree = ast.parse(text)
    statements = [each for each in tree.body if "torch" not in ast.unparse(each) and not isinstance(each, ast.Expr)]
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and (jit := [d for d in node.decorator_list if "jit" in ast.unparse(d)]):
            node.decorator_list = jit[-1:]
            statements += [] if node in statements else [node]
    namespace: dict[str, Any] = {"__name__": "lowered"}
    for statement in statements:
        is_needed = isinstance(statement, (ast.Import, ast.ImportFrom)) and "triton" in ast.unparse(statement)
        with contextlib.nullcontext() if is_needed else contextlib.suppress(Exception):
            exec(compile(ast.Module([statement], []), path, "exec"), namespace)
    return namespace


def constant(value: Any, namespace: dict[str, Any]) -> Any:
    match value:
        case list():
            return tuple(constant(item, namespace) for item in value)
        case {"float": text}:
            return float(text)
        case {"dtype": name}:
            return tl.dtype(name)
        case {"function": name}:
            return namespace[name]
    return value


def lower(launch: Any, namespace: dict[str, Any], is_tuned: bool) -> None:
    types = {name: kind for name, kind in launch["types"].items() if kind != "constexpr" or not IS_3_2}
    constants = {name: constant(value, namespace) for name, value in launch["constants"].items()}
    source = ASTSource(namespace[launch["name"]], types, constants)
    if not IS_ASCEND:
        shared = triton.compile(source, target=TARGET, options=launch["options"]).metadata.shared
        # The autotuner passes over a configuration that does not fit.
        if shared > SHARED_MEMORY and not is_tuned:
            raise RuntimeError(
                f"`{launch['name']}` needs {shared} bytes of shared memory, and an H100 has {SHARED_MEMORY}"
            )
        return
    backend, context = make_backend(TARGET), ir.context()
    options = backend.parse_options(launch["options"])
    metadata = {"hash": source.hash(), "target": TARGET, **vars(options)}
    ir.load_dialects(context)
    backend.load_dialects(context)
    stages: dict[str, Any] = {}
    if IS_3_2:
        backend.add_stages(stages, options)
        del stages["npubin"]
        module = source.make_ir(options, backend.get_codegen_implementation(), backend.get_module_map(), context)
    else:
        backend.add_stages(stages, options, source.language)
        module = source.make_ir(
            TARGET, options, backend.get_codegen_implementation(options), backend.get_module_map(), context
        )
    for name, stage in stages.items():
        try:
            module = stage(module, metadata)
        except Exception as error:
            detail = f"{error} {getattr(error, 'stderr', '')}"
            if PLANNED not in detail:
                overflows = [line for line in detail.replace("\\n", "\n").splitlines() if "overflow" in line]
                raise RuntimeError(overflows[-1] if overflows else detail) from None
        if name == "npubin":
            return


def explain(error: BaseException, job: Any) -> str:
    place = job["name"]
    while True:
        # Triton counts lines from the `def` of the function that it is compiling.
        if (source := getattr(error, "src", None)) and hasattr(node := getattr(error, "node", None), "lineno"):
            start = job["text"].find(source.split("(")[0] + "(")
            place = f"{job['name']}:{job['text'].count(chr(10), 0, start) + getattr(node, 'lineno', 0)}"
        if error.__cause__ is None:
            message = getattr(error, "error_message", None) or f"{type(error).__name__}: {error}"
            return f"{place}: {message[:2000]}"
        error = error.__cause__


def run(job: Any) -> None:
    outcome = {}
    try:
        namespace = load(job["text"])
        for launch in job["launches"]:
            lower(launch, namespace, "autotune" in job["text"])
    except Exception as error:
        outcome["rejected"] = explain(error, job)
    Path("outcome.json").write_text(json.dumps(outcome))
