"""Checks `skills verify --profile` on kernels that were made slow on purpose. It needs a GPU, nvcc and ncu.

Each slow kernel must get its own finding first, and the tuned ones none. Our times are then held against
`triton.testing.do_bench`, and our registers, shared memory and waves against Nsight Compute's own.
"""

import argparse
import csv
import ctypes
import json
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import triton.testing

SOURCES = Path(__file__).parent / "slow"
# Two runs of one kernel differ by about this share.
NOISE = 0.03
# `do_bench` itself moves by a few percent from one set of tensors to the next, so it gets several.
PEER_RUNS = 5
# Tensor cores that work without a break slow the card, so each of those runs starts from rest, as ours does.
REST_SECONDS = 0.3


@dataclass
class Variant:
    # The finding that must come first. A name that starts with `tuned` must get none.
    name: str
    source: str
    line: str = ""
    replacement: str = ""

    def write(self, folder: Path) -> Path:
        text = (SOURCES / self.source).read_text()
        assert self.line in text
        path = self.path(folder)
        path.write_text(text.replace(self.line, self.replacement))
        if path.suffix == ".cu":
            options = ["-O3", "-arch=native", "-shared", "-Xcompiler=-fPIC"]
            # Nsight Compute takes launches with one name and one shape for the same.
            options.append(f"-Dtranspose={self.name.replace('-', '_')}")
            subprocess.run(["nvcc", *options, path, "-o", path.with_suffix(".so")], check=True)
        return path

    def path(self, folder: Path) -> Path:
        return (folder / self.name).with_suffix(Path(self.source).suffix)

    def problem(self) -> Path:
        return SOURCES / f"{Path(self.source).stem}_problem.py"

    def load(self, folder: Path) -> Callable[[], Any]:
        """A call of the kernel in this process, with nothing of `skills` around it."""
        path = self.path(folder)
        with torch.device("cuda"):
            inputs = runpy.run_path(str(self.problem()))["get_inputs"]()
        if path.suffix == ".py":
            model = runpy.run_path(str(path))["ModelNew"]()
            return lambda: model(*inputs)
        tensors = [inputs[0], torch.empty_like(inputs[0])]
        kernel = ctypes.CDLL(str(path.with_suffix(".so"))).kernel
        kernel.argtypes = [ctypes.c_int64] * 4
        return lambda: kernel(*(tensor.data_ptr() for tensor in tensors), *inputs[0].shape)


VARIANTS = [
    Variant("tuned-transpose", "transpose.cu"),
    Variant("uncoalesced-access", "transpose.cu", "kUsesTile = true", "kUsesTile = false"),
    Variant("shared-bank-conflicts", "transpose.cu", "kPadding = 1", "kPadding = 0"),
    Variant("too-few-blocks", "transpose.cu", "kMostBlocks = 1 << 30", "kMostBlocks = 16"),
    Variant("many-small-launches", "transpose.cu", "kTilesInLaunch = 1 << 30", "kTilesInLaunch = 32"),
    Variant("tuned-matmul", "matmul.py"),
    Variant("register-spills", "matmul.py", "WARPS = 8", "WARPS = 4"),
    Variant("idle-tensor-cores", "matmul.py", "USES_TENSOR_CORES = True", "USES_TENSOR_CORES = False"),
]


def verify(command: list[str], folder: Path) -> list[dict[str, Any]]:
    """A verdict for each variant, in their order."""
    verdicts = []
    for problem in dict.fromkeys(variant.problem() for variant in VARIANTS):
        files = [str(variant.path(folder)) for variant in VARIANTS if variant.problem() == problem]
        flags = ["--problem", str(problem), "--profile", "--baseline=eager", "--fixed-shapes", "--json"]
        verdicts += json.loads(subprocess.run([*command, *files, *flags], stdout=subprocess.PIPE, check=False).stdout)
    return verdicts


def ask_ncu(folder: Path) -> list[dict[str, str]]:
    """Nsight Compute's row for the first launch of each variant."""
    options = ["--csv", "--page=raw", "--print-units=base", "--clock-control=none", "--profile-from-start=off"]
    options += ["--section=LaunchStats", "--filter-mode=per-launch-config", "--launch-count=1"]
    command = ["ncu", *options, sys.executable, __file__, "--launch", str(folder)]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    # The first row has the units.
    return list(csv.DictReader(line for line in lines if line.startswith('"')))[1:]


def launch_all(folder: Path) -> None:
    for variant in VARIANTS:
        call = variant.load(folder)
        call()
        with torch.cuda.profiler.profile():
            call()
            torch.cuda.synchronize()


def agrees(launch: dict[str, Any], row: dict[str, str]) -> bool:
    def count(name: str) -> float:
        return float(row[f"launch__{name}"].replace(",", ""))

    return bool(
        launch["registers"] == count("registers_per_thread")
        and launch["shared_bytes"] == count("shared_mem_per_block_static") + count("shared_mem_per_block_dynamic")
        and launch["blocks"] == count("grid_size")
        # It gives two decimals.
        and abs(launch["waves"] - count("waves_per_multiprocessor")) < 0.01
    )


def ask_do_bench(call: Callable[[], Any]) -> float:
    time.sleep(REST_SECONDS)
    return float(triton.testing.do_bench(call, return_mode="median"))


def check(variant: Variant, verdict: dict[str, Any], row: dict[str, str], folder: Path) -> bool:
    if not verdict["timings"] or verdict["notes"]:
        print(variant.name, verdict["reason"], verdict["notes"], file=sys.stderr)
    if not verdict["timings"]:
        return False
    timing = verdict["timings"][0]
    found = [finding["id"] for finding in timing["findings"]]
    expected = [] if variant.name.startswith("tuned") else [variant.name]
    calls = [variant.load(folder) for _ in range(PEER_RUNS)]
    times = [ask_do_bench(call) for call in calls]
    theirs = statistics.median(times)
    error = timing["median_ms"] / theirs - 1
    is_counted = bool(timing["launches"]) and agrees(timing["launches"][0], row)
    print(f"{variant.name:22} {timing['median_ms']:.4f} ms ±{timing['spread']:.1%},", end=" ")
    print(f"do_bench {theirs:.4f} ms ({error:+.1%}; it gave {min(times):.4f} to {max(times):.4f}),", end=" ")
    print(f"counts {'agree' if is_counted else 'differ'}, findings: {', '.join(found) or 'none'}", flush=True)
    return found[:1] == expected and abs(error) <= NOISE and is_counted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", default="skills")
    parser.add_argument("--launch", type=Path, help=argparse.SUPPRESS)
    arguments, flags = parser.parse_known_args()
    if arguments.launch:
        launch_all(arguments.launch)
        return
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        folder = Path(name)
        list(pool.map(Variant.write, VARIANTS, [folder] * len(VARIANTS)))
        verdicts = verify([arguments.skills, "verify", *flags], folder)
        rows = ask_ncu(folder)
        results = [check(*each, folder) for each in zip(VARIANTS, verdicts, rows, strict=True)]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
