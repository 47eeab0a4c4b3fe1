"""Times the operator skills' kernels against the best of PyTorch, and prints the tables of docs/kernels.md.

Usage: kernels.py [NAME]... [--shape smaller|tuned|larger]... [--check]

It needs an NVIDIA Hopper GPU, torch, Triton and nvcc. Each kernel and its problem come from the kernel's fixture, and
only the sizes and the working type are changed. `--check` compares results and times nothing. It also fills the
compilers' caches, so several such runs at once shorten the timed run that follows.
"""

import argparse
import ctypes
import importlib.util
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
import triton
import triton.testing
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

SKILLS = Path(__file__).resolve().parents[1] / "skills"
SHAPES = ("smaller", "tuned", "larger")
# The contenders take turns, so that a card which slows as it warms up slows them all alike.
ROUNDS = 3
ROUND_MILLISECONDS = 20
# The device can finish a short call before Python has launched the next, and `do_bench` would count the wait. Such
# calls are queued behind a pause of about 10 ms, which is longer than launching them all takes.
SHORT_MICROSECONDS = 160
SHORT_CALLS = 40
HEAD_START_CYCLES = 20_000_000
FLUSH_BYTES = 256 << 20
# The largest relative distance from PyTorch's result. Rounding to bf16, twice, stays under half of it.
TOLERANCE = 1e-2

Call = Callable[[], Any]
Rivals = Callable[[torch.nn.Module, list[Tensor]], dict[str, Call]]


def eager_and_compiled(function: Callable[..., Any], inputs: list[Tensor]) -> dict[str, Call]:
    return {"eager": partial(function, *inputs), "compile": partial(torch.compile(function, dynamic=False), *inputs)}


def fp8_rivals(_: torch.nn.Module, inputs: list[Tensor]) -> dict[str, Call]:
    def scaled(a: Tensor, b: Tensor, a_scales: Tensor, b_scales: Tensor, *, is_fast: bool = False) -> Tensor:
        scales = a_scales[:, None], b_scales[None, :]
        return torch._scaled_mm(a, b.T, *scales, out_dtype=torch.bfloat16, use_fast_accum=is_fast)

    operands = [each.view(torch.float8_e4m3fn) for each in inputs[:2]] + inputs[2:]
    return eager_and_compiled(scaled, operands) | {"library": partial(scaled, *operands, is_fast=True)}


def int4_rivals(model: torch.nn.Module, inputs: list[Tensor]) -> dict[str, Call]:
    """PyTorch's own int4 product takes bf16, and weights in a layout of its own, which is made outside the timing."""
    x, packed, scales = inputs
    levels = torch.cat([(packed >> shift) & 15 for shift in (0, 4, 8, 12)], dim=1).to(torch.uint8)
    weights = torch._convert_weight_to_int4pack(levels[:, ::2] << 4 | levels[:, 1::2], 8)
    scales_and_zeros = torch.stack([scales, torch.zeros_like(scales)], dim=-1).bfloat16()
    library = partial(torch._weight_int4pack_mm, x.bfloat16(), weights, 128, scales_and_zeros)
    return eager_and_compiled(model, inputs) | {"library": library}


def with_cudnn(function: Call) -> Any:
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return function()


def attention_rivals(function: Callable[..., Any], inputs: list[Tensor]) -> dict[str, Call]:
    rivals = eager_and_compiled(function, inputs)
    return rivals | {"library": partial(with_cudnn, rivals["eager"])}


def unpaged_rivals(_: torch.nn.Module, inputs: list[Tensor]) -> dict[str, Call]:
    """PyTorch gets a contiguous cache, made outside the timing. It has no lengths, so every sequence is made full."""
    q, k_cache, v_cache, table, lengths = inputs
    lengths.fill_(table.shape[1] * k_cache.shape[1])
    k, v = (cache[table].flatten(1, 2).transpose(1, 2).contiguous() for cache in (k_cache, v_cache))

    def decode(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return F.scaled_dot_product_attention(q[:, :, None], k, v, enable_gqa=True)[:, :, 0]

    return attention_rivals(decode, [q, k, v])


def routing_rivals(model: torch.nn.Module, inputs: list[Tensor]) -> dict[str, Call]:
    """The fixture sorts, to settle ties. People call `topk`."""

    def route(logits: Tensor) -> tuple[Tensor, Tensor]:
        weights, chosen = logits.float().softmax(dim=-1).topk(model.k, dim=-1)
        return weights / weights.sum(dim=-1, keepdim=True), chosen

    return eager_and_compiled(route, inputs)


def top_k_rivals(model: torch.nn.Module, inputs: list[Tensor]) -> dict[str, Call]:
    inputs[0].normal_()  # The fixture's values are rounded so that they tie.
    return eager_and_compiled(lambda x: x.topk(model.k, dim=-1), inputs)


def grouped_rivals(model: torch.nn.Module, inputs: list[Tensor]) -> dict[str, Call]:
    """The loop reads its sizes on the host, which `torch.compile` cannot trace."""
    x, weights, ends = inputs
    return {"eager": partial(model, *inputs), "library": partial(torch._grouped_mm, x, weights.mT, ends)}


def triton_kernel(folder: Path, problem: ModuleType) -> Callable[..., Any]:
    kernel: Callable[..., Any] = load(folder / f"{folder.name.replace('-', '_')}.py").ModelNew(
        *problem.get_init_inputs()
    )
    return kernel


def cuda_top_k(folder: Path, problem: ModuleType) -> Callable[..., Any]:
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["-O3", "-std=c++17", "-arch=native", "-shared", "-Xcompiler=-fPIC", f"-DTOP_K={problem.k}"]
        subprocess.run(["nvcc", *flags, str(folder / "long_rows.cu"), "-o", f"{scratch}/top_k.so"], check=True)
        library = ctypes.CDLL(f"{scratch}/top_k.so")
    library.kernel.argtypes = 3 * [ctypes.c_void_p] + 2 * [ctypes.c_int64]

    def top_k(x: Tensor) -> tuple[Tensor, Tensor]:
        values, indices = x.new_empty(len(x), problem.k), x.new_empty(len(x), problem.k, dtype=torch.int64)
        library.kernel(x.data_ptr(), values.data_ptr(), indices.data_ptr(), *x.shape)
        return values, indices

    return top_k


@dataclass
class Case:
    fixture: str
    # The problem's sizes by name, and their values at each of SHAPES.
    names: str
    sizes: list[tuple[int, ...]]
    settings: dict[str, Any] = field(default_factory=dict)
    rivals: Rivals = eager_and_compiled
    build: Callable[[Path, ModuleType], Callable[..., Any]] = triton_kernel

    @property
    def label(self) -> str:
        return f"`{self.fixture}`" + ("" if self.build is triton_kernel else ", CUDA")


LONG_ROWS: list[tuple[int, ...]] = [(64, 32000), (256, 131072), (1024, 262144)]
BF16 = {"dtype": torch.bfloat16}
CASES = [
    Case("matmul/persistent", "m n k", [(2048, 2048, 2048), (4096, 4096, 4096), (8192, 8192, 8192)], BF16),
    Case("matmul/gated", "m n k", [(1024, 8192, 2048), (4096, 14336, 4096), (8192, 18944, 3584)], BF16),
    Case("matmul/long-k", "m n k", [(128, 128, 65536), (256, 256, 131072), (512, 512, 262144)]),
    Case(
        "quantization/fp8-matmul",
        "m n k",
        [(2048, 2048, 2048), (4096, 4096, 4096), (8192, 8192, 8192)],
        rivals=fp8_rivals,
    ),
    Case(
        "quantization/int4-matmul",
        "m n groups_per_quarter",
        [(4, 4096, 8), (16, 8192, 16), (16, 28672, 16)],
        rivals=int4_rivals,
    ),
    Case(
        "attention/causal",
        "batch length head_size",
        [(2, 1024, 128), (2, 4096, 128), (1, 16384, 128)],
        BF16 | {"heads": {"q": 32, "k": 8, "v": 8}},
        attention_rivals,
    ),
    Case(
        "attention/paged-decode",
        "batch kv_heads group pages head_size",
        [(8, 8, 4, 256, 128), (32, 8, 4, 512, 128), (48, 8, 4, 1024, 128)],
        BF16,
        unpaged_rivals,
    ),
    Case(
        "convolution/implicit-gemm",
        "batch height width channels filters",
        [(16, 28, 28, 128, 128), (32, 56, 56, 128, 128), (32, 64, 64, 256, 256)],
    ),
    Case(
        "convolution/depthwise",
        "batch channels height width",
        [(32, 96, 56, 56), (64, 128, 112, 112), (64, 64, 256, 256)],
    ),
    Case(
        "convolution/stem",
        "batch height width filters",
        [(32, 128, 128, 32), (128, 224, 224, 64), (64, 512, 512, 64)],
    ),
    Case(
        "pooling/max-pool",
        "planes height width",
        [(1024, 112, 112), (2048, 512, 512), (768, 1024, 1024)],
    ),
    Case(
        "reduce/groupnorm-silu",
        "batch groups group_channels height width",
        [(16, 32, 10, 32, 32), (32, 32, 8, 64, 64), (32, 32, 8, 128, 128)],
    ),
    Case("reduce/cross-entropy", "tokens classes", [(2048, 32000), (4096, 128256), (8192, 151936)]),
    Case(
        "elementwise/rope",
        "tokens heads half",
        [(4096, 16, 32), (16384, 32, 64), (65536, 40, 64)],
        {"table_rows": 8192},
    ),
    Case("elementwise/swiglu", "tokens features", [(1024, 11008), (8192, 14336), (16384, 28672)]),
    Case("top-k/routing", "tokens experts", [(2048, 64), (16384, 128), (65536, 256)], {"k": 8}, routing_rivals),
    Case("top-k/long-rows", "rows length", LONG_ROWS, {"k": 50}, top_k_rivals),
    Case("top-k/long-rows", "rows length", LONG_ROWS, {"k": 50}, top_k_rivals, cuda_top_k),
    Case(
        "gather-scatter/index-add",
        "sources rows features",
        [(32768, 8192, 256), (262144, 32768, 1024), (524288, 32768, 2048)],
        {"popular": 0},
    ),
    Case(
        "moe/grouped-gemm",
        "rows experts n k",
        [(4096, 8, 2048, 1024), (32768, 64, 2048, 2048), (65536, 32, 4096, 4096)],
        BF16,
        grouped_rivals,
    ),
]


def load(path: Path) -> ModuleType:
    specification = importlib.util.spec_from_file_location(path.stem, path)
    assert specification and specification.loader
    module = sys.modules[specification.name] = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def contenders(case: Case, sizes: tuple[int, ...]) -> tuple[Call, dict[str, Call]]:
    skill, name = case.fixture.split("/")
    folder = SKILLS / skill / "fixtures" / name
    problem = load(folder / "problem.py")
    vars(problem).update(case.settings, **dict(zip(case.names.split(), sizes, strict=True)))
    torch.manual_seed(0)
    with torch.device("cuda"):
        inputs = problem.get_inputs()
    kernel = case.build(folder, problem)
    return partial(kernel, *inputs), case.rivals(problem.Model(*problem.get_init_inputs()), inputs)


def distance(found: Any, expected: Any) -> float:
    """Of a pair of values and indices only the values count, since `topk` may break ties either way."""
    found, expected = (each[0] if isinstance(each, tuple) else each for each in (found, expected))
    return float((found.float() - expected.float()).norm() / expected.float().norm())


def time_round(call: Call) -> float:
    """The median time of a call in microseconds, with the L2 cache flushed before each."""
    median: float = 1e3 * triton.testing.do_bench(call, warmup=5, rep=ROUND_MILLISECONDS, return_mode="median")
    if median > SHORT_MICROSECONDS:
        return median
    flush = torch.empty(FLUSH_BYTES // 4, dtype=torch.int32, device="cuda")
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(SHORT_CALLS)]
    torch.cuda._sleep(HEAD_START_CYCLES)
    for start, stop in events:
        flush.zero_()
        start.record()
        call()
        stop.record()
    torch.cuda.synchronize()
    return 1e3 * float(statistics.median(start.elapsed_time(stop) for start, stop in events))


def microseconds(calls: dict[str, Call]) -> dict[str, float]:
    rounds = [{name: time_round(call) for name, call in calls.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(each[name] for each in rounds) for name in calls}


def measure(case: Case, shape: str, is_timed: bool) -> float | None:
    """Prints one row, and gives the best rival's time over the kernel's."""
    torch.compiler.reset()
    torch.cuda.empty_cache()
    sizes = case.sizes[SHAPES.index(shape)]
    kernel, rivals = contenders(case, sizes)
    found = kernel()
    for name, rival in rivals.items():
        if not (error := distance(found, rival())) <= TOLERANCE:
            sys.exit(f"{case.label} at {sizes} is {error:.1e} away from {name}")
    if not is_timed:
        return None
    times = microseconds({"kernel": kernel, **rivals})
    ratio = min(times[name] for name in rivals) / times["kernel"]
    cells = [f"{times[name]:,.1f}" if name in times else "" for name in ("eager", "compile", "library", "kernel")]
    print(f"| {case.label} | {', '.join(map(str, sizes))} | {' | '.join(cells)} | {ratio:.2f}x |", flush=True)
    return ratio


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="a part of a fixture's name; all by default")
    parser.add_argument("--shape", action="append", choices=SHAPES)
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    cases = [case for case in CASES if any(name in case.fixture for name in arguments.names or [""])]
    if not cases:
        parser.error("no fixture has such a name")
    torch.backends.cudnn.benchmark = True
    if arguments.check:
        for case in cases:
            for shape in arguments.shape or SHAPES:
                measure(case, shape, is_timed=False)
        return

    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, Triton {triton.__version__}")
    for shape in arguments.shape or SHAPES:
        print(f"\n| Fixture | Sizes, {shape} | Eager | Compile | Library | Kernel | Ratio |")
        print("|---|---|--:|--:|--:|--:|--:|")
        ratios = [ratio for case in cases if (ratio := measure(case, shape, is_timed=True))]
        print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
