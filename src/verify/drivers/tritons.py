"""Watches Triton compile and tune, on a GPU or on the stand-in, in every version from 3.2 on.

Triton and torch are imported late, since either may be missing. This file also runs in Ascend's Python 3.9.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import linecache
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, cast

# An autotuner compares three quantiles of each configuration's time.
FASTEST = [0.0] * 3
UNUSABLE = [math.inf] * 3


@dataclass
class State:
    compiling: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext
    tick: Callable[[], None] = lambda: None
    is_compiling: bool = False
    is_in_trial: bool = False
    can_time: bool = True
    turn: int | None = None
    functions: list[Any] = field(default_factory=list)
    tuners: set[Any] = field(default_factory=set)
    # In a scout, the labels of the configurations that have won in the kernel's own driver.
    given_winners: list[str] | None = None
    # What each autotuner has last run with, since the last checked call began.
    configurations: dict[Any, Any] = field(default_factory=dict)


state = State()


def watch(compiling: Callable[[], contextlib.AbstractContextManager[None]], tick: Callable[[], None]) -> None:
    """From now on, each compilation runs inside `compiling()`, and `tick()` follows each autotune trial."""
    state.compiling = compiling
    state.tick = tick
    if importlib.util.find_spec("triton") is None:
        return
    import triton
    from triton.runtime.autotuner import Autotuner

    record_definitions()
    wrap(triton.compiler, "compile", compile_watched)
    wrap(triton.compiler.CompiledKernel, "_init_handles", load_watched)
    for backend in triton.backends.backends.values():
        wrap(backend.driver, "__init__", start_watched)
    wrap(Autotuner, "run", tune)
    wrap(Autotuner, "prune_configs", prune)
    wrap(Autotuner, "_bench", try_configuration)


def has_kernels() -> bool:
    """Whether a jit function has been defined outside torch and Triton."""
    return any(package_of(function.fn.__module__) not in ("torch", "triton") for function in state.functions)


def is_kernel(value: Any) -> bool:
    """Whether it is launched as `value[grid](...)`, with or without an autotuner around it."""
    jit = sys.modules.get("triton.runtime.jit")
    return jit is not None and isinstance(value, jit.KernelInterface)


def take_turn(turn: int | None) -> None:
    """Any configuration can win on some GPU, so a number makes each autotuner use the one at that position.

    The count starts from the configuration that has won here, if one has.
    """
    if turn != state.turn:
        for tuner in state.tuners:
            # What real tuning has found is put aside, and comes back with None.
            if state.turn is None:
                tuner.tuned = dict(tuner.cache)
            tuner.cache.clear()
            if turn is None:
                tuner.cache.update(getattr(tuner, "tuned", {}))
    state.turn = turn


def scout(winners: list[str]) -> None:
    """From now on a launch only builds what it needs, with the configurations that have won in another process."""
    from triton.runtime.jit import JITFunction

    if state.given_winners is None:
        wrap(JITFunction, "run", build_only)
    state.given_winners = winners
    for tuner in state.tuners:
        tuner.cache.clear()


def build_only(original: Any, *args: Any, **kwargs: Any) -> Any:
    kernel = original(*args, **{**kwargs, "warmup": True})
    kernel._init_handles()
    return kernel


def list_winners() -> list[str]:
    return [winner for tuner in state.tuners for winner in winners_of(tuner)]


def winners_of(tuner: Any) -> list[str]:
    """The labels of the configurations that real tuning has chosen."""
    chosen = tuner.cache if state.turn is None else getattr(tuner, "tuned", {})
    return [label(tuner, each) for each in chosen.values()]


def label(tuner: Any, configuration: Any) -> str:
    """The same in every process."""
    return f"{tuner.base_fn.__module__}.{tuner.base_fn.__qualname__}: {configuration}"


def recent_configurations() -> list[str]:
    """What each autotuner that has a choice ran with, in the last call."""
    described = []
    for tuner, used in state.configurations.items():
        if len(tuner.configs) > 1:
            settings = {**used.kwargs, "num_warps": used.num_warps, "num_stages": used.num_stages}
            words = ", ".join(f"{name}={value}" for name, value in settings.items())
            described.append(f"`{tuner.base_fn.__name__}` ran with {words}")
    return described


def is_compile_error(error: BaseException) -> bool:
    """Whether the compiler refused a kernel, or the kernel does not fit the chip."""
    return any(hasattr(each, "refused_function") for each in causes(error))


def locate(error: BaseException) -> tuple[str, int, str] | None:
    """The file, the line and the message of a compile error, at the deepest line outside Triton's own functions."""
    place = None
    message = ""
    functions = list(state.functions)
    for each in causes(error):
        # Ascend's compiler runs in another process, which has found the place already.
        if hasattr(each, "located"):
            return cast("tuple[str, int, str]", vars(each)["located"])
        if place is None and hasattr(each, "refused_function"):
            place = definition_of(each.refused_function)
            # Of several functions with the same source, the last in the list gives the place.
            functions.append(each.refused_function)
        source = getattr(each, "src", None)
        line = getattr(getattr(each, "node", None), "lineno", None)
        if source is None or line is None:
            message = f"{type(each).__name__}: {each}"
            continue
        message = getattr(each, "error_message", None) or message or type(each).__name__
        for function in functions:
            if function.src == source and package_of(function.fn.__module__) != "triton":
                # Triton counts lines from the `def` of the function that it is compiling.
                file, first = definition_of(function)
                place = (file, first + line - 1)
    return None if place is None else (*place, message)


@contextlib.contextmanager
def compiling(function: Any = None) -> Iterator[None]:
    """Keeps a compilation off the kernel's clock, and marks its errors as refusals of `function`."""
    was_compiling = state.is_compiling
    state.is_compiling = True
    try:
        with contextlib.nullcontext() if was_compiling else state.compiling():
            yield
    except Exception as error:
        # A full disk or a missing tool is no fault of the kernel.
        if function is not None and not isinstance(error, (OSError, MemoryError)):
            mark_refusal(error, function)
        raise
    finally:
        state.is_compiling = was_compiling


def mark_refusal(error: Exception, function: Any) -> None:
    vars(error)["refused_function"] = function


def is_passed_over(error: Exception) -> bool:
    """Whether an autotuner is about to catch this error and try its next configuration."""
    from triton.compiler.errors import CompileTimeAssertionFailure
    from triton.runtime import errors

    # Triton 3.2 has no error type for its assembler.
    tolerated = (CompileTimeAssertionFailure, errors.OutOfResources, getattr(errors, "PTXASError", ()))
    return state.is_in_trial and isinstance(error, tolerated)


def record_definitions() -> None:
    from triton.runtime.jit import JITFunction

    def define(original: Any, function: Any, *args: Any, **kwargs: Any) -> None:
        original(function, *args, **kwargs)
        state.functions.append(function)

    wrap(JITFunction, "__init__", define)


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Sends calls of a function or method through `wrapper`, which gets the original first."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, wrapped)


def compile_watched(original: Any, source: Any, *args: Any, **kwargs: Any) -> Any:
    with compiling(getattr(source, "fn", None)):
        return original(source, *args, **kwargs)


def load_watched(original: Any, kernel: Any) -> None:
    """Loading a kernel builds its launcher with a C compiler, and checks that it fits the chip."""
    from triton.runtime.errors import OutOfResources

    # Some versions come here at every launch, which may be being timed.
    if kernel.module is not None:
        return
    try:
        with compiling():
            original(kernel)
    except OutOfResources as error:
        if hasattr(kernel.src, "fn"):
            mark_refusal(error, kernel.src.fn)
        raise


def start_watched(original: Any, *args: Any, **kwargs: Any) -> None:
    """A driver builds its helpers with a C compiler when it starts."""
    with compiling():
        original(*args, **kwargs)


def current_turn() -> int | None:
    return 0 if state.turn is None and not state.can_time else state.turn


def tune(original: Any, tuner: Any, *args: Any, **kwargs: Any) -> Any:
    state.tuners.add(tuner)
    # A choice that is kept on the disk would outlive its turn.
    tuner.cache_results = False
    launched = original(tuner, *args, **kwargs)
    state.configurations[tuner] = tuner.best_config
    return launched


def prune(original: Any, tuner: Any, *args: Any, **kwargs: Any) -> Any:
    configurations = original(tuner, *args, **kwargs)
    tuner.has_chosen = False
    turn = current_turn()
    if not configurations:
        return configurations
    configurations = list(configurations)
    if turn is None:
        compile_together(tuner, configurations, *args, **kwargs)
        return configurations
    labels = [label(tuner, each) for each in configurations]
    winners = state.given_winners or winners_of(tuner)
    winner = next((labels.index(each) for each in winners if each in labels), 0)
    first = (turn + winner) % len(configurations)
    return configurations[first:] + configurations[:first]


def compile_together(tuner: Any, configurations: list[Any], kwargs: dict[str, Any]) -> None:
    """An autotuner compiles its configurations one by one, which is most of the time that it takes."""

    def compile_one(configuration: Any) -> None:
        # The real trial meets any error again, and deals with it.
        with contextlib.suppress(Exception):
            tuner.fn.run(*tuner.nargs.values(), **{**kwargs, **configuration.all_kwargs(), "warmup": True})

    with compiling(), ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_one, configurations))


def try_configuration(original: Any, tuner: Any, *args: Any, **kwargs: Any) -> Any:
    from torch.utils._python_dispatch import _disable_current_modes

    is_taking_turns = current_turn() is not None
    if is_taking_turns and getattr(tuner, "has_chosen", False):
        return UNUSABLE
    state.configurations[tuner] = kwargs["config"]
    do_bench = tuner.do_bench
    state.is_in_trial = True
    try:
        if is_taking_turns:
            tuner.do_bench = run_once
        with _disable_current_modes():
            times = original(tuner, *args, **kwargs)
        tuner.has_chosen = times == FASTEST
        return times
    finally:
        tuner.do_bench = do_bench
        state.is_in_trial = False
        state.tick()


def run_once(launch: Callable[[], Any], *_: Any, **__: Any) -> list[float]:
    """One trial is enough to show a kernel that spoils its own input when it is tuned."""
    launch()
    return FASTEST


def causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def package_of(module: str | None) -> str:
    return (module or "").partition(".")[0]


def definition_of(function: Any) -> tuple[str, int]:
    """The file of a jit function and the line of its `def`, which follows its decorators."""
    code = function.fn.__code__
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
    decorators = next((at for at, line in enumerate(lines) if re.match(r"\s*def\s", line)), 0)
    return code.co_filename, code.co_firstlineno + decorators
