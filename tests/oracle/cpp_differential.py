"""Holds the CUDA, CPU and GLSL rules whose proof is `compile` against nvcc, g++ and glslangValidator.

Usage: cpp_differential.py SKILLS_BINARY TOOLCHAINS_FOLDER

Each bad example must fail to build and each good one must build. Each message under `prevents` must come up among a
rule's failures, which shows that they fail for the stated reason. No GPU is needed.
"""

import ast
import json
import os
import platform
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TARGETS = {"cuda", "cpu", "glsl"}
# Later versions accept some of these rules' bad examples, which is why the rules only warn.
NEEDS_GCC_12 = {"std-float-suffix", "omp-intervening-code"}
NEEDS_X86 = {"simd-flag-missing", "simd-wrong-arch"}
# What `load_inline` adds to nvcc's flags, and puts before `cuda_sources`.
TORCH_NVCC_FLAGS = [
    "--expt-relaxed-constexpr",
    "-D__CUDA_NO_HALF_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__",
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
]
TORCH_CUDA_HEADERS = "#include <torch/types.h>\n#include <cuda.h>\n#include <cuda_runtime.h>\n"
PRINT_INCLUDES = """
import sysconfig
from torch.utils.cpp_extension import include_paths
print(*include_paths(), sysconfig.get_path("include"), sep="\\n")
"""


@dataclass(frozen=True)
class Example:
    rule: str
    is_bad: bool
    number: int
    target: str
    code: str

    def __str__(self) -> str:
        return f"{self.rule}: {'bad' if self.is_bad else 'good'} example {self.number}"


def run(command: list[str], folder: Path) -> str | None:
    """Returns what a command printed if it failed."""
    environment = os.environ | {"LC_ALL": "C"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr if done.returncode else None


def load_inline_arguments(code: str) -> dict[str, Any]:
    """Reads the arguments of an example's `load_inline` call, which are literals or names of literals."""
    tree = ast.parse(code)
    names = {ast.unparse(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)}
    call = next(
        node for node in ast.walk(tree) if isinstance(node, ast.Call) and ast.unparse(node.func) == "load_inline"
    )
    nodes = dict(zip(["name", "cpp_sources", "cuda_sources"], call.args, strict=False))
    nodes |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    return {key: ast.literal_eval(names.get(ast.unparse(node), node)) for key, node in nodes.items()}


class Compilers:
    def __init__(self, toolchains: Path, scratch: Path) -> None:
        self.scratch = scratch
        self.nvcc = [str(toolchains / "cuda/bin/nvcc"), "-arch=sm_80", "-c"]
        includes = subprocess.check_output([toolchains / "torch/bin/python", "-c", PRINT_INCLUDES], text=True)
        folders = [*includes.splitlines(), str(toolchains / "torch/include")]
        self.torch_flags = ["-std=c++20", "-DTORCH_EXTENSION_NAME=ext", "-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE"]
        self.torch_flags += [f"-I{folder}" for folder in folders]
        self.torch_header = scratch / "torch_extension.h"

    def precompile_torch(self) -> None:
        self.torch_header.write_text("#include <torch/extension.h>\n")
        if problem := run(["g++", *self.torch_flags, "-x", "c++-header", self.torch_header.name], self.scratch):
            sys.exit(f"cannot compile torch's headers:\n{problem}")

    def build(self, example: Example) -> str | None:
        """Returns the compiler's messages if the example does not build."""
        if "load_inline" in example.code:
            return self.build_extension(load_inline_arguments(example.code))
        name, command = {
            "cuda": ("kernel.cu", self.nvcc),
            "cpu": ("kernel.cpp", ["g++", "-std=c++17", "-fopenmp", "-mavx2", "-c"]),
            "glsl": ("kernel.comp", ["glslangValidator", "--target-env", "vulkan1.1"]),
        }[example.target]
        return self.compile(command, name, example.code)

    def build_extension(self, arguments: dict[str, Any]) -> str | None:
        """Builds the two files that `load_inline` would write."""
        has_headers = not arguments.get("no_implicit_headers")
        host = arguments["cpp_sources"]
        if "functions" in arguments:
            bindings = "".join(
                f'm.def("{name}", torch::wrap_pybind_function({name}));' for name in arguments["functions"]
            )
            host += f"\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ {bindings} }}\n"
        # Without torch's headers there is time to generate code, which is when a missing `-mavx` shows.
        mode = ["-fsyntax-only", "-include", str(self.torch_header)] if has_headers else ["-c"]
        problem = self.compile(["g++", *self.torch_flags, *mode, *arguments.get("extra_cflags", [])], "main.cpp", host)
        if problem or "cuda_sources" not in arguments:
            return problem
        command = [*self.nvcc, *self.torch_flags, *TORCH_NVCC_FLAGS, *arguments.get("extra_cuda_cflags", [])]
        return self.compile(command, "cuda.cu", (TORCH_CUDA_HEADERS if has_headers else "") + arguments["cuda_sources"])

    def compile(self, command: list[str], name: str, code: str) -> str | None:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        (folder / name).write_text(code)
        return run([*command, name], folder)


def examples_of(rule: dict[str, Any]) -> list[Example]:
    examples = []
    for key in ("bad", "good"):
        for number, written in enumerate(rule[key], 1):
            details = {"code": written} if isinstance(written, str) else written
            target = (details.get("target") or rule["targets"][0]).split("@")[0]
            examples.append(Example(rule["id"], key == "bad", number, target, details["code"]))
    return examples


def skipped_rules() -> set[str]:
    gcc = int(subprocess.check_output(["g++", "-dumpversion"], text=True).split(".")[0])
    return (NEEDS_GCC_12 if gcc > 12 else set()) | (NEEDS_X86 if platform.machine() != "x86_64" else set())


def failures_of(rule: dict[str, Any], outcomes: dict[Example, str | None]) -> list[str]:
    failures = []
    examples = examples_of(rule)
    for example in examples:
        problem = outcomes[example]
        if example.is_bad and problem is None:
            failures.append(f"{example} builds")
        elif not example.is_bad and problem is not None:
            reason = next((line for line in problem.splitlines() if "error" in line.lower()), "no message")
            failures.append(f"{example} does not build: {reason.strip()}")
    printed = "".join(outcomes[example] or "" for example in examples if example.is_bad)
    return failures + [
        f"{rule['id']}: no bad example gives `{text}`" for text in rule["prevents"] if text not in printed
    ]


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    binary, toolchains = (Path(argument).resolve() for argument in sys.argv[1:])
    listed = json.loads(subprocess.check_output([binary, "rules", "--json"]))
    proved = [rule for rule in listed if rule["proof"] == "compile" and rule["targets"][0] in TARGETS]
    skipped = skipped_rules()
    rules = [rule for rule in proved if rule["id"] not in skipped]
    examples = [example for rule in rules for example in examples_of(rule)]
    extensions = [example for example in examples if "load_inline" in example.code]
    plain = [example for example in examples if example not in extensions]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        compilers = Compilers(toolchains, Path(scratch))
        precompiled = pool.submit(compilers.precompile_torch)
        outcomes = dict(zip(plain, pool.map(compilers.build, plain), strict=True))
        precompiled.result()
        outcomes |= dict(zip(extensions, pool.map(compilers.build, extensions), strict=True))
    failures = [failure for rule in rules for failure in failures_of(rule, outcomes)]
    for failure in failures:
        print(failure)
    print(
        f"{len(failures)} failures in {len(examples)} examples of {len(rules)} rules; "
        f"{len(proved) - len(rules)} skipped"
    )
    return 1 if failures or not rules else 0


if __name__ == "__main__":
    sys.exit(main())
