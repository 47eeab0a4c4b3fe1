"""Times the operator skills' kernels against the best of PyTorch, and prints the tables of docs/kernels.md.

Usage: kernels.py [NAME]... [--table tuned|smaller|larger|basic]... [--check]

It needs an NVIDIA Hopper GPU, torch, Triton, PyYAML and nvcc. Each kernel and its problem come from the kernel's
fixture. The operators of `CASES` are timed at their `bench` sizes and at two others. The basic table has every other
fixture with an `eager.py`. `--check` compares results and times nothing. It also fills the compilers' caches, so
several such runs at once shorten the timed run that follows.
"""

import argparse
import ctypes
import importlib.util
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
import triton
import triton.testing
import yaml
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

SKILLS = Path(__file__).resolve().parents[1] / "skills"
TABLES = ("tuned", "smaller", "larger", "basic")
# The contenders take turns, forwards and backwards, so that a card which slows as it warms up slows them all alike.
ROUNDS = 6
ROUND_MILLISECONDS = 20
# The device can finish a call before Python has launched the next, and `do_bench` would count the wait. Such calls are
# queued behind a pause, which is longer than launching them all takes.
SHORT_MICROSECONDS = 160
QUEUED_CALLS = 40
MIN_PAUSE_MICROSECONDS = 10_000
CYCLES_PER_MICROSECOND = 2_000
FLUSH_BYTES = 256 << 20
# The largest relative distance from PyTorch's result. Rounding to bf16, twice, stays under half of it.
TOLERANCE = 1e-2
TOP_K = 50
# The results that the workspace of `matmul/long-k-wgmma` must have room for.
MAX_SPLITS = 128
# A fixture's working types, in torch and in CUDA.
WORKING_TYPES = {"f32": (torch.float32, "float"), "f16": (torch.float16, "__half")}
OTHER_TYPES = {"f32": torch.float32, "i64": torch.int64}

Call = Callable[[], Any]
Contenders = tuple[Call, dict[str, Call]]
Launch = Callable[..., None]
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


@cache
def compile_cuda(source: Path, scalar: str = "float") -> Launch:
    """The file's `kernel`, as a function of tensors and sizes."""
    flags = ["-O3", "-std=c++17", "-gencode=arch=compute_90a,code=sm_90a", "-shared", "-Xcompiler=-fPIC"]
    flags += [f"-DTOP_K={TOP_K}", f"-DSCALAR={scalar}"]
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["nvcc", *flags, str(source), "-o", f"{scratch}/kernel.so"], check=True)
        library = ctypes.CDLL(f"{scratch}/kernel.so")

    def launch(tensors: list[Tensor], *sizes: int) -> None:
        library.kernel(*(ctypes.c_void_p(each.data_ptr()) for each in tensors), *map(ctypes.c_int64, sizes))

    return launch


def call_matmul(launch: Launch, a: Tensor, b: Tensor) -> Tensor:
    c = a.new_empty(len(a), b.shape[1])
    launch([a, b, c], *c.shape, len(b))
    return c


def call_long_k(launch: Launch, a: Tensor, b: Tensor) -> Tensor:
    c = a.new_empty(len(a), b.shape[1])
    launch([a, b, c, c.new_empty(MAX_SPLITS, *c.shape, dtype=torch.float32)], *c.shape, len(b))
    return c


def call_int4(launch: Launch, x: Tensor, packed: Tensor, scales: Tensor) -> Tensor:
    y = x.new_empty(len(x), len(packed))
    launch([x, packed, scales, y], *y.shape, x.shape[1])
    return y


def call_attention(launch: Launch, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    out = torch.empty_like(q)
    batch, kv_heads, length, _ = k.shape
    launch([q, k, v, out], batch * kv_heads, q.shape[1] // kv_heads, length)
    return out


def call_convolution(launch: Launch, x: Tensor, weights: Tensor) -> Tensor:
    y = x.new_empty(*x.shape[:3], len(weights))
    launch([x, weights, y], *x.shape, len(weights))
    return y


def call_top_k(launch: Launch, x: Tensor) -> tuple[Tensor, Tensor]:
    values = x.new_empty(len(x), TOP_K)
    indices = torch.empty_like(values, dtype=torch.int64)
    launch([x, values, indices], *x.shape)
    return values, indices


@dataclass
class Cuda:
    """A CUDA kernel that solves the problem of a Triton fixture, and the function that gives it its buffers."""

    fixture: str
    call: Callable[..., Any]


@dataclass
class Case:
    fixture: str
    # Other values for the fixture's `bench` sizes, which are those that it was tuned on.
    smaller: tuple[int, ...]
    larger: tuple[int, ...]
    settings: dict[str, Any] = field(default_factory=dict)
    rivals: Rivals = eager_and_compiled
    cuda: Cuda | None = None

    @property
    def label(self) -> str:
        return f"`{self.cuda.fixture}`, CUDA" if self.cuda else f"`{self.fixture}`"

    def dims(self, table: str) -> dict[str, int]:
        tuned: dict[str, int] = read_fixture(kernel_file(self.fixture, ".py").parent)["kernels"][0]["bench"]["dims"]
        if table == "tuned":
            return tuned
        return dict(zip(tuned, self.smaller if table == "smaller" else self.larger, strict=True))


BF16 = {"dtype": torch.bfloat16}
CASES = [
    Case("matmul/persistent", (1536, 3072, 2048), (8192, 12288, 6144), BF16),
    Case("matmul/gated", (2048, 5632, 2048), (6144, 28672, 8192), BF16),
    Case("matmul/long-k", (64, 256, 49152), (384, 768, 196608)),
    Case("quantization/fp8-matmul", (1536, 3072, 2048), (8192, 12288, 6144), rivals=fp8_rivals),
    Case("quantization/int4-matmul", (8, 5120, 10), (16, 14336, 32), rivals=int4_rivals),
    Case("attention/causal", (4, 8, 4, 768, 128), (2, 8, 4, 12288, 128), BF16, attention_rivals),
    Case("attention/paged-decode", (8, 8, 4, 256, 128), (48, 8, 4, 1024, 128), BF16, unpaged_rivals),
    Case("convolution/implicit-gemm", (32, 14, 14, 256, 256), (16, 128, 128, 128, 256)),
    Case("convolution/depthwise", (32, 96, 56, 56), (64, 64, 256, 256)),
    Case("convolution/stem", (32, 128, 128, 32), (64, 512, 512, 64)),
    Case("pooling/max-pool", (1024, 112, 112), (768, 1024, 1024)),
    Case("reduce/groupnorm-silu", (16, 32, 10, 32, 32), (32, 32, 8, 128, 128)),
    Case("reduce/cross-entropy", (2048, 32000), (8192, 151936)),
    Case("elementwise/rope", (4096, 16, 32), (65536, 40, 64), {"table_rows": 8192}),
    Case("elementwise/swiglu", (1024, 11008), (16384, 28672)),
    Case("top-k/routing", (2048, 64), (65536, 256), {"k": 8}, routing_rivals),
    Case("top-k/long-rows", (64, 32000), (1024, 262144), {"k": TOP_K}, top_k_rivals),
    Case("gather-scatter/index-add", (32768, 8192, 256), (524288, 32768, 2048), {"popular": 0}),
    Case("moe/grouped-gemm", (4096, 8, 2048, 1024), (65536, 32, 4096, 4096), BF16, grouped_rivals),
    Case("reduce/batchnorm", (32, 128, 3136), (64, 64, 65536)),
    Case("backward/rmsnorm", (32768, 4096), (65536, 8192), BF16),
    Case("attention/training", (4, 8, 4, 1536, 128), (2, 8, 4, 6144, 128), BF16, attention_rivals),
]


def in_cuda(fixture: str, cuda: Cuda, settings: dict[str, Any]) -> Case:
    case = next(each for each in CASES if each.fixture == fixture)
    return replace(case, cuda=cuda, settings=case.settings | settings)


CASES += [
    in_cuda("matmul/persistent", Cuda("matmul/wgmma", call_matmul), BF16),
    in_cuda("matmul/long-k", Cuda("matmul/long-k-wgmma", call_long_k), BF16),
    in_cuda("quantization/int4-matmul", Cuda("quantization/int4-mma", call_int4), {}),
    in_cuda("attention/causal", Cuda("attention/causal-wgmma", call_attention), BF16),
    in_cuda("convolution/implicit-gemm", Cuda("convolution/implicit-gemm-wgmma", call_convolution), BF16),
    in_cuda("top-k/long-rows", Cuda("top-k/long-rows", call_top_k), {}),
]


def load(path: Path) -> ModuleType:
    specification = importlib.util.spec_from_file_location(path.stem, path)
    assert specification and specification.loader
    module = sys.modules[specification.name] = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def read_fixture(folder: Path) -> Any:
    return yaml.safe_load((folder / "fixture.yaml").read_text())


def kernel_file(fixture: str, suffix: str) -> Path:
    skill, name = fixture.split("/")
    return SKILLS / skill / "fixtures" / name / (name.replace("-", "_") + suffix)


@torch.enable_grad()
def gradients(call: Call, inputs: list[Tensor], incoming: Tensor) -> tuple[Tensor, ...]:
    return torch.autograd.grad(call(), inputs, incoming)


def operator_contenders(case: Case, dims: dict[str, int]) -> Contenders:
    triton_file = kernel_file(case.fixture, ".py")
    problem = load(triton_file.with_name("problem.py"))
    vars(problem).update(case.settings, **dims)
    torch.manual_seed(0)
    with torch.device("cuda"):
        inputs = problem.get_inputs()
    if case.cuda:
        kernel = partial(case.cuda.call, compile_cuda(kernel_file(case.cuda.fixture, ".cu")), *inputs)
    else:
        kernel = partial(load(triton_file).ModelNew(*problem.get_init_inputs()), *inputs)
    rivals = case.rivals(problem.Model(*problem.get_init_inputs()), inputs)
    if not inputs[0].requires_grad:
        return kernel, rivals

    # A problem for training is timed forward and backward together.
    train = partial(gradients, inputs=inputs, incoming=torch.randn_like(kernel()))
    return partial(train, kernel), {name: partial(train, rival) for name, rival in rivals.items()}


def basic_contenders(folder: Path, fixture: dict[str, Any], entry: dict[str, Any], working_type: str) -> Contenders:
    """For a kernel that takes its inputs, its output, its workspace and its sizes, as docs/fixtures.md describes."""
    dims = fixture["dims"] | entry["bench"]["dims"]
    dtype, scalar = WORKING_TYPES[working_type]

    def evaluate(expression: str | int) -> int:
        return int(eval(str(expression), {}, dims))

    def allocate(tensor: dict[str, Any]) -> Tensor:
        own_type = OTHER_TYPES[tensor["dtype"]] if "dtype" in tensor else dtype
        return torch.empty([evaluate(size) for size in tensor["shape"]], dtype=own_type, device="cuda")

    torch.manual_seed(0)
    inputs = [allocate(tensor).normal_() for tensor in fixture["inputs"]]
    (output,) = map(allocate, fixture["outputs"])
    buffers = [*inputs, output]
    if "workspace" in entry:
        buffers.append(torch.empty(evaluate(entry["workspace"]), dtype=torch.uint8, device="cuda"))
    if entry["backend"] == "cuda":
        launch = partial(compile_cuda(folder / entry["file"], scalar), buffers, *dims.values())
    else:
        launch = partial(load(folder / entry["file"]).kernel, *buffers, *dims.values())

    def kernel() -> Tensor:
        launch()
        return output

    return kernel, eager_and_compiled(load(folder / "eager.py").ModelNew(), inputs)


@dataclass
class Row:
    label: str
    sizes: tuple[int, ...]
    contenders: Callable[[], Contenders]


def basic_rows() -> Iterator[Row]:
    operators = {case.cuda.fixture for case in CASES if case.cuda}
    for folder in sorted(baseline.parent for baseline in SKILLS.glob("*/fixtures/*/eager.py")):
        name = f"{folder.parents[1].name}/{folder.name}"
        fixture = read_fixture(folder)
        for entry in fixture["kernels"]:
            if name in operators or entry["backend"] not in ("cuda", "triton"):
                continue
            language = ", CUDA" if entry["backend"] == "cuda" else ""
            for working_type in entry.get("dtypes", ["f32"]):
                contenders = partial(basic_contenders, folder, fixture, entry, working_type)
                yield Row(f"`{name}`{language}, {working_type}", tuple(entry["bench"]["dims"].values()), contenders)


def rows_of(table: str) -> list[Row]:
    if table == "basic":
        return list(basic_rows())
    sized = [(case, case.dims(table)) for case in CASES]
    return [Row(case.label, tuple(dims.values()), partial(operator_contenders, case, dims)) for case, dims in sized]


def distance(found: Any, expected: Any) -> float:
    """Of several results only the first counts, since `topk` may break ties between indices either way."""
    found, expected = (each[0] if isinstance(each, tuple) else each for each in (found, expected))
    return float((found.float() - expected.float()).norm() / expected.float().norm())


def time_launch(call: Call) -> float:
    """The microseconds that the host spends on a call."""
    times = []
    for _ in range(ROUNDS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        call()
        times.append(1e6 * (time.perf_counter() - start))
    return statistics.median(times)


def time_in_stream(call: Call) -> float:
    """The median time of a call in microseconds, with the L2 cache flushed before each."""
    return 1e3 * float(triton.testing.do_bench(call, warmup=5, rep=ROUND_MILLISECONDS, return_mode="median"))


def time_queued(call: Call, launch_microseconds: float) -> float:
    """The same, with every call launched before the first one starts."""
    flush = torch.empty(FLUSH_BYTES // 4, dtype=torch.int32, device="cuda")
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(QUEUED_CALLS)]
    pause = max(MIN_PAUSE_MICROSECONDS, 2 * QUEUED_CALLS * launch_microseconds)
    torch.cuda._sleep(int(pause * CYCLES_PER_MICROSECOND))
    for start, stop in events:
        flush.zero_()
        start.record()
        call()
        stop.record()
    torch.cuda.synchronize()
    return 1e3 * float(statistics.median(start.elapsed_time(stop) for start, stop in events))


def microseconds(calls: dict[str, Call]) -> dict[str, float]:
    launch = time_launch(calls["kernel"])
    # A pause also lets the card cool, so either all the contenders get one or none does.
    is_short = time_in_stream(calls["kernel"]) < max(SHORT_MICROSECONDS, 2 * launch)
    timer = partial(time_queued, launch_microseconds=launch) if is_short else time_in_stream
    orders = [list(calls), list(reversed(calls))] * (ROUNDS // 2)
    rounds = [{name: timer(calls[name]) for name in order} for order in orders]
    return {name: statistics.median(each[name] for each in rounds) for name in calls}


def check(row: Row) -> Contenders:
    """Builds the contenders, and stops unless they agree."""
    torch.compiler.reset()
    torch.cuda.empty_cache()
    kernel, rivals = row.contenders()
    found = kernel()
    for name, rival in rivals.items():
        if not (error := distance(found, rival())) <= TOLERANCE:
            sys.exit(f"{row.label} at {row.sizes} is {error:.1e} away from {name}")
    return kernel, rivals


def measure(row: Row, kernel: Call, rivals: dict[str, Call]) -> float:
    """Prints the row, and gives the best rival's time over the kernel's."""
    times = microseconds({"kernel": kernel, **rivals})
    ratio = min(times[name] for name in rivals) / times["kernel"]
    cells = [f"{times[name]:,.1f}" if name in times else "" for name in ("eager", "compile", "library", "kernel")]
    print(f"| {row.label} | {', '.join(map(str, row.sizes))} | {' | '.join(cells)} | {ratio:.2f}x |", flush=True)
    return ratio


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="a part of a fixture's name; all by default")
    parser.add_argument("--table", action="append", choices=TABLES)
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    tables = {
        table: rows
        for table in arguments.table or TABLES
        if (rows := [row for row in rows_of(table) if any(name in row.label for name in arguments.names or [""])])
    }
    if not tables:
        parser.error("no fixture has such a name")
    torch.backends.cudnn.benchmark = True
    if arguments.check:
        for rows in tables.values():
            for row in rows:
                check(row)
        return

    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, Triton {triton.__version__}")
    for table, rows in tables.items():
        print(f"\n| Fixture | Sizes, {table} | Eager | Compile | Library | Kernel | Ratio |")
        print("|---|---|--:|--:|--:|--:|--:|")
        ratios = [measure(row, *check(row)) for row in rows]
        print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
