"""Runs a Python kernel through a plan, and reports what it did. It knows no answers and judges nothing."""

import base64
import importlib.util
import inspect
import json
import linecache
import math
import pickle
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from types import ModuleType
from typing import Any

import extensions
import standins
import torch
from standins import SOURCE
from tensors import DTYPES, NAMES, Recorder, build, flatten, layout, state, write

# Taken before the candidate is imported, since it could replace them.
record_event, elapsed_time, synchronize = torch.cuda.Event.record, torch.cuda.Event.elapsed_time, torch.cuda.synchronize
UNINITIALISED = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}
FILLED = {"zeros", "zeros_like", "new_zeros", "ones", "ones_like", "full", "full_like", "new_full"}


class Guard(Recorder):
    """Puts guard bands around each tensor that the kernel makes, and poisons those that it must fill itself."""

    def __init__(self, plan: Any) -> None:
        super().__init__()
        self.plan = plan
        self.allocations: list[tuple[torch.Tensor, str]] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        made = super().__torch_dispatch__(func, types, args, kwargs)
        name, guard = func.overloadpacket.__name__, self.plan["guard"]
        if name not in UNINITIALISED | FILLED or made.numel() == 0 or guard == 0 or made.layout != torch.strided:
            return made
        size = made.untyped_storage().nbytes()
        padded = pattern(self.plan["output_band"], size + 2 * guard, made.device)
        padded[guard:-guard] = pattern(self.plan["poison"], size, made.device)
        self.allocations.append((padded, f"the tensor {list(made.shape)} that it made with `{name}`"))
        inner = torch.empty(0, dtype=made.dtype, device=made.device)
        inner.set_(padded.untyped_storage(), guard // made.element_size(), made.shape, made.stride())
        return inner.copy_(made) if name in FILLED else inner


def pattern(pair: list[int], length: int, device: Any) -> torch.Tensor:
    words = torch.full((length // 2 + 1,), pair[0] | pair[1] << 8, dtype=torch.int16, device=device)
    return words.view(torch.uint8)[:length]


def import_candidate(job: Any) -> ModuleType:
    Path(SOURCE).write_text(job["text"], encoding="utf-8")
    sys.path.append(job["imports"])
    sys.dont_write_bytecode = True
    specification = importlib.util.spec_from_file_location("kernel_under_test", Path(SOURCE).resolve())
    assert specification and specification.loader
    module = sys.modules[specification.name] = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    if not hasattr(module, job["class"]) and not callable(getattr(module, "kernel", None)):
        raise TypeError("the file defines neither the class `ModelNew` nor the function `kernel`")
    return module


def load_parameters(model: torch.nn.Module, given: dict[str, torch.Tensor]) -> None:
    """Matches parameters by name, and then the rest by order and size."""
    own = state(model)
    spare = [tensor for name, tensor in own.items() if name not in given]
    for name, value in given.items():
        at = next((at for at, tensor in enumerate(spare) if tensor.numel() == value.numel()), None)
        target = own[name] if name in own else None if at is None else spare.pop(at)
        if target is not None:
            target.copy_(value.reshape(target.shape))


class Case:
    def __init__(self, module: ModuleType, job: Any, case: Any) -> None:
        self.job, self.case, self.module = job, case, module
        self.buffers = [
            torch.empty(each["length"], dtype=torch.uint8, device=job["device"]) for each in case["regions"]
        ]
        self.call: Callable[[], Any] | None = None

    def tensors(self, *roles: str) -> dict[str, torch.Tensor]:
        guard, views = self.job["plan"]["guard"], {}
        for region, buffer in zip(self.case["regions"], self.buffers, strict=True):
            if region["role"] in roles:
                view = buffer[guard : guard + region["bytes"]].view(DTYPES.get(region["dtype"], torch.uint8))
                views[region["name"]] = (
                    view.view(region["shape"]) if view.numel() == math.prod(region["shape"]) else view
                )
        return views

    def bind(self) -> Callable[[], Any]:
        """The same tensor objects serve every call, so a result that is kept by their identity goes stale."""
        if not hasattr(self.module, self.job["class"]):
            tensors = [*self.tensors("input", "parameter", "output").values()]
            arguments = [*tensors, *self.tensors("workspace").values(), *self.case["dims"].values()]
            if len(inspect.signature(self.module.kernel).parameters) == len(tensors) + len(self.case["dims"]):
                arguments = [*tensors, *self.case["dims"].values()]
            return lambda: self.module.kernel(*arguments)
        inputs = [*self.tensors("input").values()]
        pickled = self.case["arguments"]
        init_arguments, places = pickle.loads(base64.b64decode(pickled)) if pickled else ([], [...] * len(inputs))
        model = build(getattr(self.module, self.job["class"]), init_arguments).to(self.job["device"])
        load_parameters(model, self.tensors("parameter"))
        arguments = [inputs.pop(0) if place is ... else place for place in places]
        return lambda: model(*arguments)

    def run(self, step: Any) -> None:
        with Path(step["name"] + ".in").open("rb") as image:
            for buffer in self.buffers:
                staged = torch.empty_like(buffer, device="cpu")
                image.readinto(staged.numpy().data)
                buffer.copy_(staged)
        self.call = self.call or self.bind()
        if step["repeats"]:
            Path(step["name"] + ".json").write_text(json.dumps(repeat(self.call, step["repeats"], self.job["device"])))
        else:
            self.observe(self.call, step["name"])

    def observe(self, call: Callable[[], Any], name: str) -> None:
        threads, launches, width = threading.active_count(), standins.completed_launches, self.job["plan"]["guard"]
        standins.checked_calls += 1
        with Guard(self.job["plan"]) as guard:
            returned = call()
        observed: dict[str, Any] = {
            "threads": max(threading.active_count() - threads, 0),
            "operators": guard.operators,
            "has_own_kernel": standins.completed_launches > launches or extensions.is_loaded,
            "allocations": [{"bytes": len(each) - 2 * width, "description": text} for each, text in guard.allocations],
        }
        if hasattr(self.module, self.job["class"]):
            observed["results"] = []
            for index, result in enumerate(flatten(returned)):
                is_plain = type(result) is torch.Tensor and result.dtype in NAMES
                kind = "Tensor" if is_plain else f"{type(result).__name__} {getattr(result, 'dtype', '')}".strip()
                observed["results"].append({"class": kind, "layout": layout(result) if is_plain else None})
                if is_plain:
                    with Path(f"{name}.{index}.result").open("wb") as file:
                        write(result, file)
        with Path(name + ".bands").open("wb") as file:
            for padded, _ in guard.allocations:
                write(torch.cat([padded[:width], padded[-width:]]), file)
        Path(name + ".json").write_text(json.dumps(observed))
        with Path("partial").open("wb") as file:
            for buffer in self.buffers:
                write(buffer, file)
        Path("partial").rename(name + ".out")
        if observed["threads"]:
            raise standins.Enough


def wall_time(action: Callable[[], Any]) -> float:
    before = perf_counter()
    action()
    return (perf_counter() - before) * 1e3


def repeat(call: Callable[[], Any], repeats: Any, device: str) -> dict[str, Any]:
    flush = torch.empty(2, 256 << 20, dtype=torch.uint8, device=device) if device == "cuda" else None

    def time_once(action: Callable[[], Any]) -> float:
        if flush is None:
            return wall_time(action)
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        # Clearing a large buffer empties the L2 cache. Doing so several times lets Python get ahead of the device.
        for _ in range(4):
            flush[0].zero_()
        record_event(start)
        action()
        record_event(stop)
        synchronize()
        return float(elapsed_time(start, stop))

    call()
    times: list[float] = []
    deadline = perf_counter() + repeats["milliseconds"] / 1e3
    while len(times) < repeats["most"] and (len(times) < repeats["least"] or perf_counter() < deadline):
        times.append(time_once(call))
    if flush is None:
        return {"times": times}
    drains = []
    for _ in range(5):
        call()
        torch.cuda.current_stream().synchronize()
        drains.append(wall_time(synchronize) - wall_time(synchronize))
    return {"times": times, "drains": drains, "copy_rate": flush.numel() / time_once(lambda: flush[0].copy_(flush[1]))}


def explain(error: BaseException, name: str) -> str:
    """The error, at the deepest line of the user's file that led to it."""
    place, statement = name, ""
    while True:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(SOURCE)]
        lines += [error.lineno] if isinstance(error, SyntaxError) else []
        place = f"{name}:{lines[-1]}" if lines else place
        statement = linecache.getline(SOURCE, lines[-1] or 0).strip() if lines else statement
        if error.__cause__ is None or extensions.is_build_error(error):
            return f"{type(error).__name__} at {place}: {str(error) or statement}"
        error = error.__cause__


@torch.no_grad()
def run(job: Any) -> None:
    torch.backends.cudnn.allow_tf32 = False
    outcome: dict[str, Any] = {"launches": []}
    module = None
    extensions.install(job, outcome)
    try:
        with standins.installed(job, outcome):
            module = import_candidate(job)
            for case in job["plan"]["cases"]:
                runner = Case(module, job, case)
                for step in case["steps"]:
                    runner.run(step)
    except standins.Enough:
        pass
    except Exception as error:
        is_compiler = extensions.is_build_error(error) or type(error).__name__.endswith(
            ("CompilationError", "Construct")
        )
        outcome["rejected" if module is None or is_compiler else "raised"] = explain(error, job["name"])
        outcome["asserted"] = isinstance(error.__cause__ or error, AssertionError)
    Path("outcome.json").write_text(json.dumps(outcome))
