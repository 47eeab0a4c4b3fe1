"""Watches Triton's launches, and stands in for the device that an interpreted kernel expects."""

import contextlib
import inspect
import re
import sys
from collections.abc import Iterator
from typing import Any
from unittest.mock import MagicMock

import torch
from tensors import NAMES
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import _disable_current_modes

# Each different launch is compiled afterwards, which takes about a second.
LAUNCHES_PER_KERNEL = 3
BEYOND_INTERPRETER = re.compile(
    r"^[^#\n]*?(libdevice|inline_asm_elementwise|extra\.cann|extra\.ascend"
    r"|tl\.(?:get_element|extract_slice|insert_slice|compile_hint|parallel|multibuffer))",
    re.MULTILINE,
)
completed_launches = 0


class Enough(BaseException):
    """Ends a run that can show nothing more. A candidate's `except Exception` does not catch it."""


class OnCpu(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def here(value: Any) -> Any:
            is_device = isinstance(value, (str, torch.device)) and re.fullmatch(r"(cuda|npu)(:\d+)?", str(value))
            return "cpu" if is_device else value

        return func(*map(here, args), **{key: here(value) for key, value in (kwargs or {}).items()})


@contextlib.contextmanager
def installed(job: Any, outcome: dict[str, Any]) -> Iterator[None]:
    if not job["interpreted"]:
        if "triton" in sys.modules:
            watch(sys.modules["triton"].JITFunction, outcome, is_interpreted=False)
        yield
        return
    from triton.runtime import autotuner, interpreter

    if beyond := BEYOND_INTERPRETER.search(job["text"]):
        outcome["unrunnable"] = f"Triton's interpreter lacks `{beyond[1]}`"
    for name in ("", ".extension", ".libdevice"):
        sys.modules["triton.language.extra.cann" + name] = sys.modules["triton.language.extra.ascend" + name] = (
            MagicMock()
        )
    sys.modules["torch_npu"] = MagicMock()
    watch(interpreter.InterpretedFunction, outcome, is_interpreted=True)
    # Every configuration takes equally long, so the first is chosen, and none is run for nothing.
    autotuner.Autotuner._bench = lambda *_, **__: [1.0, 1.0, 1.0]
    for name in ("create_dot", "binary_op"):
        setattr(
            interpreter.InterpreterBuilder, name, refusing_bf16(getattr(interpreter.InterpreterBuilder, name), outcome)
        )
    for device in ("cuda", "npu"):
        setattr(torch.Tensor, f"is_{device}", True)
        for owner in (torch.Tensor, torch.nn.Module):
            setattr(owner, device, lambda self, *_, **__: self)
    vars(torch.cuda).update(synchronize=lambda *_: None, device=lambda *_: contextlib.nullcontext())
    with OnCpu():
        yield


def refusing_bf16(operation: Any, outcome: dict[str, Any]) -> Any:
    """The interpreter computes on the raw bits of bf16 values, and says nothing."""

    def checked(builder: Any, left: Any, *args: Any, **kwargs: Any) -> Any:
        if left.dtype.scalar.is_bf16():
            outcome["unrunnable"] = "Triton's interpreter has no bf16 arithmetic"
        return operation(builder, left, *args, **kwargs)

    return checked


def watch(function_class: Any, outcome: dict[str, Any], is_interpreted: bool) -> None:
    launch = function_class.run

    def run(self: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        global completed_launches
        if is_interpreted:
            record(self, args, kwargs, outcome["launches"])
            grid = tuple(grid) if isinstance(grid, list) else grid
        result = None
        if "unrunnable" not in outcome:
            # The launcher's own copies and views are not the kernel's doing.
            with _disable_current_modes():
                result = launch(self, *args, grid=grid, warmup=warmup, **kwargs)
        completed_launches += 1
        return result

    function_class.run = run


def record(kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any], launches: list[Any]) -> None:
    """Describes a launch as the real launcher would hand it to the compiler."""
    signature = inspect.signature(kernel.fn)
    options = {key: value for key, value in kwargs.items() if key not in signature.parameters and value is not None}
    bound = signature.bind(*args, **{key: value for key, value in kwargs.items() if key in signature.parameters})
    bound.apply_defaults()
    types, constants = {}, {}
    for name, value in bound.arguments.items():
        is_one = type(value) is int and value == 1 and not kernel.kwargs.get("do_not_specialize")
        if "constexpr" in str(signature.parameters[name].annotation) or value is None or is_one:
            types[name], constants[name] = "constexpr", constant(value)
        elif isinstance(value, torch.Tensor):
            types[name] = "*" + {"bool": "i1"}.get(NAMES[value.dtype], re.sub("^f", "fp", NAMES[value.dtype]))
        elif isinstance(value, int):
            types[name] = "i1" if isinstance(value, bool) else "i32" if abs(value) < 1 << 31 else "i64"
        else:
            types[name] = "fp32"
    described = {"name": kernel.fn.__name__, "types": types, "constants": constants, "options": options}
    if described not in launches and sum(each["name"] == described["name"] for each in launches) < LAUNCHES_PER_KERNEL:
        launches.append(described)


def constant(value: Any) -> Any:
    value = getattr(value, "value", value)
    if isinstance(value, (tuple, list)):
        return [constant(item) for item in value]
    if isinstance(value, float):
        return {"float": repr(value)}
    if value is None or isinstance(value, (int, str)):
        return value
    return {"function": value.fn.__name__} if hasattr(value, "fn") else {"dtype": str(value)}
