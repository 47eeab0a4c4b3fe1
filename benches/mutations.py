"""Plants one fault at a time in real kernels, and counts how often `lint` finds it.

Usage: mutations.py SKILLS_BINARY REPOSITORY... [--each N] [--misses]

A mutant reaches the linter on standard input under the file's own name, so it is read in its project and no file is
changed. It counts as found if it gets a new error or warning on the lines that were changed. The places are chosen with
Python's own parser and plain patterns, never with the linter, and only where the change is certainly a fault.
"""

import argparse
import ast
import json
import os
import random
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CUDA_SOURCES = {".cu", ".hip"}
CUDA_HEADERS = {".cuh", ".h", ".hpp"}


@dataclass(frozen=True)
class Mutant:
    fault: str
    # What stands between the fault and the kernel: nothing, an import, a decorator, a header or a macro.
    way: str
    path: Path
    # The characters to replace, and with what.
    start: int
    end: int
    text: str
    lines: range


class PythonFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = path.read_text()
        self.tree = ast.parse(self.text)
        self.lines = self.text.split("\n")
        self.kernels = [node for node in ast.walk(self.tree) if isinstance(node, ast.FunctionDef) and is_jit(node)]

    def offset(self, line: int, column_in_bytes: int) -> int:
        before = sum(len(text) + 1 for text in self.lines[: line - 1])
        return before + len(self.lines[line - 1].encode()[:column_in_bytes].decode())

    def replace(self, fault: str, way: str, node: ast.expr, text: str, lines: range) -> Mutant:
        start = self.offset(node.lineno, node.col_offset)
        end = self.offset(node.end_lineno or 0, node.end_col_offset or 0)
        return Mutant(fault, way, self.path, start, end, text, lines)

    def way_to(self, kernel: ast.FunctionDef) -> str:
        imports = (node for node in ast.walk(self.tree) if isinstance(node, ast.Import | ast.ImportFrom))
        if not any(re.match(r"(import|from) triton\b", ast.unparse(node)) for node in imports):
            return "import"
        names = (callee_name(decorator) for decorator in kernel.decorator_list)
        return "plain" if all(name in ("jit", "autotune", "heuristics") for name in names) else "decorator"


def callee_name(node: ast.expr) -> str:
    return ast.unparse(node.func if isinstance(node, ast.Call) else node).split(".")[-1]


def is_jit(function: ast.FunctionDef) -> bool:
    return any(callee_name(decorator) == "jit" for decorator in function.decorator_list)


def is_range_from_zero(call: ast.Call) -> bool:
    return callee_name(call) == "arange" and len(call.args) >= 2 and ast.unparse(call.args[0]) == "0"


def lines_of(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def always_compiled(kernel: ast.FunctionDef) -> Iterator[ast.Assign]:
    """The assignments that no condition, not even a constant one, can skip."""
    for statement in kernel.body:
        if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
            return
        has_choice = any(isinstance(node, ast.IfExp | ast.BoolOp) for node in ast.walk(statement))
        if isinstance(statement, ast.Assign) and not has_choice:
            yield statement


def kernel_mutants(file: PythonFile) -> Iterator[Mutant]:
    for kernel in file.kernels:
        way = file.way_to(kernel)
        known = {parameter.arg for parameter in kernel.args.args}
        for statement in always_compiled(kernel):
            for node in ast.walk(statement.value):
                if isinstance(node, ast.Name) and node.id in known and len(node.id) > 3:
                    yield file.replace("Triton: misspelt name", way, node, misspell(node.id), lines_of(statement))
                if isinstance(node, ast.Call) and is_range_from_zero(node):
                    yield file.replace("Triton: bad block size", way, node.args[1], "100", lines_of(statement))
            known |= {target.id for target in statement.targets if isinstance(target, ast.Name)}


def launch_mutants(file: PythonFile, kernels: dict[str, list[tuple[PythonFile, ast.FunctionDef]]]) -> Iterator[Mutant]:
    for call in ast.walk(file.tree):
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Subscript)):
            continue
        definitions = kernels.get(ast.unparse(call.func.value), [])
        is_spread = any(isinstance(argument, ast.Starred) for argument in call.args)
        if len(definitions) != 1 or is_spread or not call.args or any(not keyword.arg for keyword in call.keywords):
            continue
        home, kernel = definitions[0]
        required = kernel.args.args[: len(kernel.args.args) - len(kernel.args.defaults)]
        # An autotuner or a heuristic may supply a constant, so only a run-time argument is certainly missed.
        if len(call.args) > len(required) or required[len(call.args) - 1].annotation:
            continue
        shorter = ast.Call(call.func, call.args[:-1], call.keywords)
        way = file.way_to(kernel) if home is file else "import"
        yield file.replace("Triton: missing launch argument", way, call, ast.unparse(shorter), lines_of(call))


def misspell(name: str) -> str:
    return name[:-1] + "q" + name[-1]


def without_comments(text: str) -> str:
    """The text with spaces in place of its comments and strings."""
    pattern = r'//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"'
    return re.sub(pattern, lambda match: re.sub(r"[^\n]", " ", match[0]), text, flags=re.S)


def top_level_commas(code: str, opening: int) -> tuple[list[int], int]:
    """The commas of the list that opens at `opening`, and the place of its closing bracket."""
    depth, commas = 0, []
    for at in range(opening, len(code)):
        depth += (code[at] in "([{") - (code[at] in ")]}")
        if depth == 0:
            return commas, at
        if depth == 1 and code[at] == ",":
            commas.append(at)
    return [], opening


def head_of_function(code: str, offset: int) -> str:
    """What stands before the body of the function that holds `offset`."""
    depth = 0
    for at in range(offset, 0, -1):
        depth += (code[at] == "}") - (code[at] == "{")
        if depth < 0:
            depth = 0
            head = re.split(r"[;{}]\s*\n", code[max(0, at - 3000) : at])[-1]
            if re.search(r"__global__|__device__|DEVICE", head):
                return head
    return ""


def cuda_mutants(path: Path, code: str, parameters: dict[str, list[str]]) -> Iterator[Mutant]:
    place = "header" if path.suffix in CUDA_HEADERS else "plain"

    def mutant(fault: str, way: str, start: int, end: int, text: str, first: int) -> Mutant:
        lines = range(code.count("\n", 0, first) + 1, code.count("\n", 0, end) + 2)
        return Mutant(fault, way, path, start, end, text, lines)

    for match in re.finditer(r"^[ \t]*(__syncthreads\(\);)[ \t]*$", code, flags=re.M):
        head = head_of_function(code, match.start())
        way = place if re.search(r"__global__|__device__", head) else "macro"
        text = "if (threadIdx.x < 16) { __syncthreads(); }"
        yield mutant("CUDA: divergent barrier", way, *match.span(1), text, match.start(1))
    for match in re.finditer(r"\bint (\w{4,}) = [^;]*;\s*(?:const )?int \w+ = [^;]*?\b(\1)\b", code):
        if head := head_of_function(code, match.start()):
            way = place if re.search(r"__global__|__device__", head) else "macro"
            yield mutant("CUDA: misspelt name", way, *match.span(2), misspell(match[2]), match.start(2))
    for match in re.finditer(r"(\w+)\s*(?:<[^;<>()]*>)?\s*<<<[^;]*?>>>\s*\(", code):
        lists = parameters.get(match[1], [])
        commas, closing = top_level_commas(code, match.end() - 1)
        # With an overload, a default or a pack, one argument less may still be right.
        if len(lists) == 1 and commas and not re.search(r"=|\.\.\.", lists[0]) and len(commas) == lists[0].count(","):
            is_in_macro = "\\\n" in code[match.start() : code.find("\n", closing) + 1]
            way = "macro" if is_in_macro else place if lists[0] in code else "header"
            yield mutant("CUDA: missing launch argument", way, commas[-1], closing, "", match.start())


def mutants_of(repository: Path) -> Iterator[Mutant]:
    listing = subprocess.run(["git", "ls-files", "-z"], cwd=repository, capture_output=True, text=True, check=True)
    python, cuda = [], {}
    for path in (repository / name for name in listing.stdout.split("\0")):
        try:
            if path.suffix == ".py" and re.search(r"jit|\]\(", path.read_text()):
                python.append(PythonFile(path))
            elif path.suffix in CUDA_SOURCES | CUDA_HEADERS and re.search(
                r"<<<|__syncthreads|__global__", path.read_text()
            ):
                cuda[path] = without_comments(path.read_text())
        except (OSError, SyntaxError, UnicodeError):
            continue
    kernels = defaultdict(list)
    for file in python:
        # CuTe's Python dialect has a `jit` of its own.
        file.kernels = [kernel for kernel in file.kernels if re.search(r"\b[tg]l\.", ast.unparse(kernel))]
        for kernel in file.kernels:
            kernels[kernel.name].append((file, kernel))
    for file in python:
        yield from kernel_mutants(file)
        yield from launch_mutants(file, kernels)
    parameters = defaultdict(list)
    for code in cuda.values():
        for match in re.finditer(r"__global__\s+void\s+(?!__launch_bounds__)(\w+)\s*\(", code):
            parameters[match[1]].append(code[match.end() : top_level_commas(code, match.end() - 1)[1]])
    for path, code in cuda.items():
        yield from cuda_mutants(path, code, parameters)


def findings(binary: str, path: Path, text: str, lines: range) -> Counter[str]:
    command = [binary, "lint", "-", "--stdin-filename", path.name, "--json"]
    result = subprocess.run(command, cwd=path.parent, input=text, capture_output=True, text=True)
    return Counter(finding["rule"] for finding in json.loads(result.stdout or "[]") if finding["line"] in lines)


def is_found(binary: str, mutant: Mutant) -> bool:
    text = mutant.path.read_text()
    changed = text[: mutant.start] + mutant.text + text[mutant.end :]
    after = findings(binary, mutant.path, changed, mutant.lines)
    return bool(after and after - findings(binary, mutant.path, text, mutant.lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=os.path.abspath)
    parser.add_argument("repositories", nargs="+", type=lambda name: Path(name).resolve())
    parser.add_argument("--each", type=int, default=50, help="mutants for each fault and way")
    parser.add_argument("--misses", action="store_true", help="also list the mutants that were not found")
    options = parser.parse_args()
    groups: dict[tuple[str, str], dict[Path, list[Mutant]]] = defaultdict(lambda: defaultdict(list))
    for repository in options.repositories:
        for mutant in mutants_of(repository):
            groups[mutant.fault, mutant.way][mutant.path].append(mutant)

    print("| Fault | Through | Planted | Found |\n|---|---|--:|--:|")
    chance = random.Random(1)
    missed = []
    for (fault, way), by_file in sorted(groups.items()):
        # One mutant for a file at most, so that a few large files do not decide the figure.
        files = chance.sample(sorted(by_file), min(options.each, len(by_file)))
        sample = [chance.choice(by_file[path]) for path in files]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = list(pool.map(lambda mutant: is_found(options.binary, mutant), sample))
        print(f"| {fault} | {way} | {len(sample)} | {sum(results) / len(sample):.0%} |", flush=True)
        missed += [mutant for mutant, was_found in zip(sample, results, strict=True) if not was_found]
    if options.misses:
        for mutant in missed:
            print(f"{mutant.path}:{mutant.lines.start}: {mutant.fault}, {mutant.way}: {mutant.text[:60]}")


if __name__ == "__main__":
    main()
