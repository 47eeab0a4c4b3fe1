"""Watches Triton's launches, and stands in for the device that an interpreted kernel expects."""

import ast
import contextlib
import inspect
import itertools
import re
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import torch
from tensors import NAMES
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import _disable_current_modes

# Each different launch is compiled afterwards, which takes about a second.
LAUNCHES_PER_KERNEL = 4
BEYOND_INTERPRETER = re.compile(
    r"libdevice|inline_asm_elementwise|extra\.cann|extra\.ascend"
    r"|tl\.(get_element|extract_slice|insert_slice|compile_hint|parallel|multibuffer)"
)
SOURCE = "kernel_under_test.py"
checked_calls = 0
completed_launches = 0


class Enough(BaseException):
    """Ends a run that can show nothing more. A candidate's `except Exception` does not catch it."""


class OnCpu(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def here(value: Any) -> Any:
            is_device = isinstance(value, (str, torch.device)) and re.fullmatch(r"(cuda|npu)(:\d+)?", str(value))
            return "cpu" if is_device else value

        named = {key: here(value) for key, value in (kwargs or {}).items()}
        # A bare number names a GPU.
        if isinstance(named.get("device"), int):
            named["device"] = "cpu"
        if func is torch.Tensor.to and args[1:] and isinstance(args[1], int):
            args = (args[0], "cpu", *args[2:])
        return func(*map(here, args), **named)


@contextlib.contextmanager
def installed(job: Any, outcome: dict[str, Any]) -> Iterator[None]:
    if not job["interpreted"]:
        if "triton" in sys.modules:
            watch(sys.modules["triton"].JITFunction, outcome, is_interpreted=False)
        yield
        return
    from triton.runtime import autotuner, interpreter

    if feature := beyond_interpreter(job["text"]):
        outcome["unrunnable"] = f"Triton's interpreter lacks `{feature}`"
    for package, module in itertools.product(("cann", "ascend"), ("", ".extension", ".libdevice")):
        sys.modules[f"triton.language.extra.{package}{module}"] = MagicMock()
    sys.modules["torch_npu"] = MagicMock()
    watch(interpreter.InterpretedFunction, outcome, is_interpreted=True)
    take_turns(autotuner.Autotuner)
    interpreter._patch_lang_tensor = with_scalar_index(interpreter._patch_lang_tensor)
    builder = interpreter.InterpreterBuilder
    builder.cast_impl = rounding_bf16(builder.cast_impl)
    builder.binary_op = refusing_bf16(builder.binary_op, outcome)
    builder.create_dot = refusing_bf16(builder.create_dot if job["ascend"] else with_tf32(builder.create_dot), outcome)
    pretend(job["ascend"])
    with OnCpu():
        yield


def beyond_interpreter(text: str) -> str | None:
    """The first thing in a jit function that only a compiler has."""
    tree = ast.parse(text)
    imports = [each for each in ast.walk(tree) if isinstance(each, (ast.Import, ast.ImportFrom))]
    origins = {
        alias.asname or alias.name: f"{getattr(each, 'module', '')}.{alias.name}"
        for each in imports
        for alias in each.names
    }
    functions = [each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)]
    kernels = [each for each in functions if any("jit" in ast.unparse(decorator) for decorator in each.decorator_list)]
    callees = [ast.unparse(node.func) for each in kernels for node in ast.walk(each) if isinstance(node, ast.Call)]
    return next(
        (name for name in callees if BEYOND_INTERPRETER.search(f"{origins.get(name.split('.')[0])} {name}")), None
    )


def pretend(is_ascend: bool) -> None:
    """Answers the questions that host code asks about its device, as an H100 would."""
    for device in ("cuda", "npu"):
        setattr(torch.Tensor, f"is_{device}", True)
        for owner in (torch.Tensor, torch.nn.Module):
            setattr(owner, device, lambda self, *_, **__: self)
    gpu, cpu = torch.device("cuda", 0), torch.device("cpu")
    chip = SimpleNamespace(name="H100", major=9, minor=0, multi_processor_count=132, total_memory=80 << 30)
    answers = {
        "synchronize": None,
        "set_device": None,
        "current_device": 0,
        "device": contextlib.nullcontext(),
        "get_device_properties": chip,
        "get_device_capability": (9, 0),
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
    if is_ascend:
        return

    def is_candidate_asking() -> bool:
        return sys._getframe(2).f_code.co_filename.endswith(SOURCE)

    torch.Tensor.device = property(lambda _: gpu if is_candidate_asking() else cpu)
    torch.cuda.is_available = lambda: is_candidate_asking()
    properties = {"multiprocessor_count": 132, "max_num_regs": 65536, "max_shared_mem": 232448, "warpSize": 32}
    driver = SimpleNamespace(
        get_active_torch_device=lambda: gpu,
        get_current_target=lambda: SimpleNamespace(backend="cuda", arch=90, warp_size=32),
        utils=SimpleNamespace(get_device_properties=lambda _: properties),
    )
    sys.modules["triton"].runtime.driver.set_active(driver)


def take_turns(autotuner: Any) -> None:
    """Any configuration can win on a GPU, so each checked call uses the next one, after a trial run as in tuning."""
    tune, bench = autotuner.run, autotuner._bench

    def run(self: Any, *args: Any, **kwargs: Any) -> Any:
        if getattr(self, "turn", None) != checked_calls:
            self.turn, self.do_bench = checked_calls, lambda launch, **_: launch()
            self.cache.clear()
        return tune(self, *args, **kwargs)

    def trial(self: Any, *args: Any, config: Any, **kwargs: Any) -> list[float]:
        if config is not self.configs[self.turn % len(self.configs)]:
            return [2.0] * 3
        with _disable_current_modes():
            bench(self, *args, config=config, **kwargs)
        return [1.0] * 3

    autotuner.run, autotuner._bench = run, trial


def with_scalar_index(patch: Any) -> Any:
    """Up to Triton 3.6, a loop bound is `int()` of a one-element array, which NumPy 2.4 refuses."""

    def patched(tensor: Any, *args: Any) -> None:
        patch(tensor, *args)
        tensor.__index__ = lambda self: int(self.handle.data.item())

    return patched


def with_tf32(dot: Any) -> Any:
    """A GPU multiplies fp32 blocks with ten bits of mantissa unless it is told otherwise; the interpreter does not."""

    def rounded(builder: Any, left: Any, right: Any, total: Any, precision: Any, *args: Any) -> Any:
        if str(precision).endswith("TF32") and left.dtype.scalar.is_fp32():
            left, right = (
                type(each)((each.data.view("i4") & -(1 << 13)).view("f4"), each.dtype) for each in (left, right)
            )
        return dot(builder, left, right, total, precision, *args)

    return rounded


def rounding_bf16(cast: Any) -> Any:
    """A device rounds to the nearest bf16 value; the interpreter cuts the bits off."""

    def rounded(builder: Any, source: Any, target: Any) -> Any:
        if source.dtype.scalar.is_fp32() and target.scalar.is_bf16():
            source = type(source)(torch.tensor(source.data).bfloat16().float().numpy(), source.dtype)
        return cast(builder, source, target)

    return rounded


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
