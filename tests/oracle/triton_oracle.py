"""Asks the real Triton or Triton-Ascend compiler, with no device, whether it accepts a file.

Usage: <environment>/bin/python triton_oracle.py [--amd] FILE...

Prints one JSON line a file: {"file", "accepted", "message"}. Each file is executed as a script, in a child process,
because some faults abort the compiler. Triton's own argument binding, autotuner and grid handling run unchanged; only
the device, the kernel's execution and `torch` are stand-ins. Compilation stops after optimised TTIR upstream (sm_80,
or gfx942 with `--amd`), after TTGIR for Gluon, after linalg on Ascend 3.2, and after memory planning (Ascend910B4) on
Ascend 3.6. Accepted never means correct.

A jit function that nothing launches or calls is launched here if every parameter explains itself: `*_ptr` is an fp32
pointer, a name such as `n`, `n_cols` or `stride_m` is an int, and a constexpr has a default or a tuned value.
"""

import importlib
import json
import math
import operator
import os
import re
import runpy
import select
import signal
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

import triton
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler.compiler import make_backend

TIME_LIMIT_SECONDS = 120
IS_ASCEND = "ascend" in triton.backends.backends
IS_3_2 = triton.__version__.startswith("3.2.")
IS_AMD = sys.argv[1:2] == ["--amd"]
GPU = GPUTarget("hip", "gfx942", 64) if IS_AMD else GPUTarget("cuda", 80, 32)
TARGET = GPUTarget("npu", "Ascend910B4", 0) if IS_ASCEND else GPU
DEVICE = "npu" if IS_ASCEND else "cuda"
# Gluon has no TTIR.
LAST_STAGES = ("ttir", "ttgir") if not IS_ASCEND else ("ttadapter",) if IS_3_2 else ("npubin",)
# The package lacks `bisheng`, the tool after memory planning, so this failure means that all before it passed.
# The log may still mention an overflow, which the compiler cured by retrying without double buffering.
PLANNED = "Failed to compile BiShengLIR to binary"
CUBE_CORES, VECTOR_CORES = 20, 40
SIZE_NAME = re.compile(r"[mnk]|rows|cols|numel|(n|num)_\w+|(\w+_)?(size|stride)|stride_\w+", re.IGNORECASE)
# Neither 1 nor a multiple of 16, so the launcher does not specialise on it.
SIZE = 1000

compiled: list[Any] = []


def main(files: list[str]) -> None:
    if not files:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(ASCEND_HOME_PATH=home, TRITON_HOME=home, TRITON_CACHE_DIR=home, TRITON_DEFAULT_FP_FUSION="1")
        replace_device()
        replace_torch()
        for file in files:
            accepted, message = judge_in_child(Path(file).resolve())
            print(json.dumps({"file": file, "accepted": accepted, "message": message}), flush=True)


def judge_in_child(file: Path) -> tuple[bool, str]:
    with tempfile.TemporaryDirectory() as folder:
        verdict, log = Path(folder, "verdict"), Path(folder, "log")
        exited, running = os.pipe()
        child = os.fork()
        if child == 0:
            try:
                os.setsid()
                os.chdir(folder)
                output = os.open(log, os.O_WRONLY | os.O_CREAT)
                os.dup2(output, 1)
                os.dup2(output, 2)
                verdict.write_text(json.dumps(judge(file, log)))
            finally:
                os._exit(0)
        os.close(running)
        timed_out = not select.select([exited], [], [], TIME_LIMIT_SECONDS)[0]
        os.close(exited)
        if timed_out:
            os.killpg(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if timed_out:
            return False, f"no verdict within {TIME_LIMIT_SECONDS} s"
        if not verdict.exists():
            return False, f"the compiler died with status {status}: {summary(log.read_text(errors='replace'))}"
        accepted, message = json.loads(verdict.read_text())
        return accepted, message


def judge(file: Path, log: Path) -> tuple[bool, str]:
    try:
        sys.argv = [str(file)]
        launch_the_rest(runpy.run_path(str(file), run_name="__main__").values())
    except Exception as error:  # noqa: BLE001 - any exception is the verdict
        # MLIR passes raise a bare "run failed" and write the reason to stderr.
        return False, "\n".join([describe(error), *diagnostics(log.read_text(errors="replace"))])
    return True, "" if compiled else "nothing was compiled"


def describe(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    text = getattr(error, "error_message", None) or getattr(error, "stderr", None) or error
    return f"{type(error).__name__}: {summary(text.decode(errors='replace') if isinstance(text, bytes) else str(text))}"


def diagnostics(output: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"error: (.{1,400})", output)))[:5]


def summary(output: str) -> str:
    return "\n".join(diagnostics(output)) or output.strip()[:1000]


def launch_the_rest(values: Iterable[Any]) -> None:
    """Launches the jit functions that the file neither launched nor called, where the arguments are evident."""
    kernels = [value for value in values if isinstance(value, triton.KernelInterface)]
    functions = [layers(kernel)[-1] for kernel in kernels]
    for kernel, function in zip(kernels, functions, strict=False):
        name = function.fn.__name__
        is_helper = any(name in other.fn.__code__.co_names for other in functions if other is not function)
        if is_helper or any(function is done for done in compiled):
            continue
        arguments = evident_arguments(kernel)
        if arguments is not None:
            kernel[(1,)](**arguments)


def layers(kernel: Any) -> list[Any]:
    """Lists a kernel's autotune and heuristics wrappers, then its jit function."""
    return [kernel, *layers(kernel.fn)] if isinstance(kernel.fn, triton.KernelInterface) else [kernel]


def evident_arguments(kernel: Any) -> dict[str, Any] | None:
    *wrappers, function = layers(kernel)
    supplied: set[str] = set()
    for wrapper in wrappers:
        supplied.update(
            getattr(wrapper, "values", ()), *(config.kwargs for config in getattr(wrapper, "configs", None) or ())
        )
    arguments: dict[str, Any] = {}
    for parameter in function.params:
        if parameter.name in supplied or parameter.has_default:
            continue
        if parameter.is_constexpr:
            return None
        if parameter.name.endswith("_ptr"):
            arguments[parameter.name] = Tensor((SIZE,))
        elif SIZE_NAME.fullmatch(parameter.name):
            arguments[parameter.name] = SIZE
        else:
            return None
    return arguments


def compile_kernel(src: Any, target: GPUTarget = TARGET, options: Any = None, **_: Any) -> Any:
    """Takes the place of `triton.compile`, and stops at the last stage that needs no vendor toolkit."""
    compiled.append(src.fn)
    backend = make_backend(target)
    options = backend.parse_options(dict(options or {}))
    # Hashing walks the function's dependencies, and raises errors of its own.
    metadata = {"hash": src.hash(), "target": target, **vars(options)}
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    stages: dict[str, Callable[[Any, Any], Any]] = {}
    if IS_3_2:
        backend.add_stages(stages, options)
        module = src.make_ir(options, backend.get_codegen_implementation(), backend.get_module_map(), context)
    else:
        backend.add_stages(stages, options, src.language)
        codegen = backend.get_codegen_implementation(options)
        module = src.make_ir(target, options, codegen, backend.get_module_map(), context)
    for name, stage in stages.items():
        try:
            module = stage(module, metadata)
        except Exception as error:
            if not IS_ASCEND:
                raise
            detail = f"{error} {getattr(error, 'stderr', '')}"
            if PLANNED not in detail:
                # Ascend's autotuner drops a config that fails with this type, and tries the next.
                raise triton.compiler.errors.MLIRCompilationError(name, detail) from error
        if name in LAST_STAGES:
            break
    return SimpleNamespace(
        function=None, packed_metadata=None, launch_metadata=ignore, _init_handles=ignore, run=check_grid
    )


def check_grid(x: Any, y: Any, z: Any, *_: Any) -> None:
    """The native launcher reads each extent as a C int."""
    for extent in (x, y, z):
        operator.index(extent)


def ignore(*_: Any, **__: Any) -> None:
    pass


def benchmark(launch: Callable[[], Any], **_: Any) -> list[float]:
    launch()
    return [1.0, 1.0, 1.0]


def replace_device() -> None:
    properties = {"num_aicore": CUBE_CORES, "num_vectorcore": VECTOR_CORES, "multiprocessor_count": 108}
    utils = SimpleNamespace(
        get_device_properties=lambda _: properties,
        get_aicore_num=lambda: CUBE_CORES,
        get_aivector_core_num=lambda: VECTOR_CORES,
        get_device_limit=lambda: (CUBE_CORES, VECTOR_CORES),
        get_arch=lambda: TARGET.arch,
    )
    driver = SimpleNamespace(
        utils=utils,
        get_current_device=lambda: 0,
        get_current_stream=lambda _=None: 0,
        get_current_target=lambda: TARGET,
        get_active_torch_device=lambda: as_device(DEVICE),
        get_benchmarker=lambda: benchmark,
    )
    triton.runtime.driver.set_active(driver)
    triton.compile = triton.compiler.compile = compile_kernel
    if IS_ASCEND and not IS_3_2:
        compiler = importlib.import_module("triton.backends.ascend.compiler")
        vars(compiler)["NPUUtils"] = lambda: utils
        # The handler picks among variants of a loaded binary, and there is none.
        compiler.AscendBackend.get_jit_reuse_handler = staticmethod(ignore)


@dataclass(frozen=True)
class Dtype:
    name: str
    itemsize: int

    def __repr__(self) -> str:
        return f"torch.{self.name}"


DTYPES = {
    name: Dtype(name, itemsize)
    for itemsize, names in {
        1: "bool int8 uint8 float8_e4m3fn float8_e5m2",
        2: "int16 uint16 float16 bfloat16",
        4: "int32 uint32 float32",
        8: "int64 uint64 float64",
    }.items()
    for name in names.split()
}
DTYPE_ALIASES = {"half": "float16", "float": "float32", "double": "float64", "int": "int32", "long": "int64"}


class Tensor:
    """A contiguous tensor that has a shape and a dtype, but no data."""

    is_cuda = is_npu = True

    def __init__(self, shape: Iterable[int], dtype: Dtype | None = None, device: Any = None, **_: Any) -> None:
        self.shape = tuple(shape)
        self.ndim = len(self.shape)
        self.dtype = dtype or DTYPES["float32"]
        self.device = as_device(device or DEVICE)

    def data_ptr(self) -> int:
        return 1 << 40

    def numel(self) -> int:
        return math.prod(self.shape)

    def dim(self) -> int:
        return self.ndim

    def element_size(self) -> int:
        return self.dtype.itemsize

    def size(self, axis: int | None = None) -> Any:
        return self.shape if axis is None else self.shape[axis]

    def stride(self, axis: int | None = None) -> Any:
        strides = tuple(math.prod(self.shape[index + 1 :]) for index in range(self.ndim))
        return strides if axis is None else strides[axis]

    def is_contiguous(self) -> bool:
        return True

    def to(self, *where: Any, dtype: Dtype | None = None, **_: Any) -> "Tensor":
        dtype = next((item for item in where if isinstance(item, Dtype)), dtype or self.dtype)
        return Tensor(self.shape, dtype, self.device)

    def reshape(self, *sizes: Any) -> "Tensor":
        shape = as_shape(sizes)
        free = self.numel() // abs(math.prod(shape))
        return Tensor((free if size == -1 else size for size in shape), self.dtype, self.device)

    def unchanged(self, *_: Any, **__: Any) -> "Tensor":
        return self

    view = reshape
    contiguous = clone = detach = cuda = npu = cpu = zero_ = fill_ = copy_ = unchanged

    def __len__(self) -> int:
        return self.shape[0]

    def __getattr__(self, name: str) -> Any:
        if name in DTYPE_ALIASES:
            return lambda: self.to(DTYPES[DTYPE_ALIASES[name]])
        return lacks(f"Tensor.{name}")


def as_device(device: Any, *_: Any) -> Any:
    return SimpleNamespace(type=device.partition(":")[0], index=0) if isinstance(device, str) else device


def as_shape(sizes: tuple[Any, ...]) -> tuple[int, ...]:
    return tuple(sizes[0]) if len(sizes) == 1 and isinstance(sizes[0], Iterable) else sizes


def lacks(name: str) -> NoReturn:
    raise AttributeError(f"the oracle's stand-in for torch has no `{name}`")


def replace_torch() -> None:
    def create(*sizes: Any, **options: Any) -> Tensor:
        return Tensor(as_shape(sizes), **options)

    def create_like(other: Tensor, *_: Any, dtype: Dtype | None = None, **__: Any) -> Tensor:
        return other.to(dtype=dtype)

    torch = ModuleType("torch")
    members = vars(torch)
    members.update(DTYPES, **{alias: DTYPES[name] for alias, name in DTYPE_ALIASES.items()})
    for name in ("empty", "zeros", "ones", "rand", "randn"):
        members.update({name: create, f"{name}_like": create_like})
    device = SimpleNamespace(is_available=lambda: True, current_device=lambda: 0, synchronize=ignore)
    members.update(
        Tensor=Tensor,
        dtype=Dtype,
        device=as_device,
        full=lambda shape, _, **options: Tensor(shape, **options),
        full_like=create_like,
        arange=lambda *bounds, dtype=DTYPES["int64"], **options: Tensor([len(range(*bounds))], dtype, **options),
        randint=lambda *range_and_shape, dtype=DTYPES["int64"], **options: Tensor(
            range_and_shape[-1], dtype, **options
        ),
        manual_seed=ignore,
        cuda=device,
        npu=device,
        __getattr__=lacks,
    )
    sys.modules.update(torch=torch, torch_npu=ModuleType("torch_npu"))


if __name__ == "__main__":
    main(sys.argv[2:] if IS_AMD else sys.argv[1:])
