"""Checks the examples of the Triton and Ascend rules against the real compilers.

Usage: triton_differential.py SKILLS_BINARY TOOLCHAINS_FOLDER

For each rule whose proof is `compile` or `launch`, a bad example must be rejected by every compiler on which lint
reports that rule as an error in it, and a good example must be compiled by the versions that it, or else its rule,
names. Prints a line for each failure and then a count; exits with 1 if anything failed.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ORACLE = Path(__file__).resolve().with_name("triton_oracle.py")
# The slowest comes first, so that the others can run beside it.
COMPILERS = ["ascend@3.6", "ascend@3.2", "triton@3.9", "triton@3.8", "triton@3.6", "triton@3.2"]
# An example for a chip is judged for that chip alone, by the newest Triton with these arguments for the oracle.
CHIPS = {"triton@sm_80": [], "triton@gfx942": ["--amd"]}
NEWEST = "triton@3.9"
# Ascend 3.2 ships no memory planner, so only 3.6 can show an overflow.
WITHOUT_PLANNER = "ascend@3.2"


@dataclass(frozen=True)
class Example:
    rule: dict[str, Any]
    is_bad: bool
    number: int
    target: str | None
    file: Path

    def __str__(self) -> str:
        return f"{self.rule['id']}: {'bad' if self.is_bad else 'good'} example {self.number}"

    def names(self, compiler: str) -> bool:
        if self.target is None:
            return compiler in self.rule["platforms"]
        return self.target in (compiler, compiler.partition("@")[0])

    def is_overflow(self) -> bool:
        return any("overflow" in message for message in self.rule["prevents"])


def main(binary: Path, toolchains: Path) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        examples = write_examples(json.loads(run([binary, "rules", "--json"], folder)), folder)
        due = {compiler: select(examples, compiler, binary, folder) for compiler in [*COMPILERS, *CHIPS]}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = pool.map(lambda compiler: check(due[compiler], compiler, toolchains, folder), due)
            failures = [failure for result in results for failure in result]
    checked = [example for selected in due.values() for example in selected]
    rules = {example.rule["id"] for example in examples}
    print(*failures, f"{len(failures)} failures in {len(checked)} compiler verdicts on {len(rules)} rules", sep="\n")
    return 1 if failures or not checked else 0


def write_examples(rules: list[dict[str, Any]], folder: Path) -> list[Example]:
    """Writes each distinct text once, since rules share examples and compiling is slow."""
    files: dict[str, Path] = {}
    examples = []
    for rule in rules:
        if rule["proof"] not in ("compile", "launch") or not set(rule["platforms"]) & set(COMPILERS):
            continue
        for key in ("bad", "good"):
            for number, written in enumerate(rule[key], start=1):
                example = {"code": written} if isinstance(written, str) else written
                file = files.setdefault(example["code"], folder / f"example_{len(files)}.py")
                file.write_text(example["code"])
                examples.append(Example(rule, key == "bad", number, example.get("target"), file))
    return examples


def select(examples: list[Example], compiler: str, binary: Path, folder: Path) -> list[Example]:
    """Picks the examples on which this compiler's verdict is known in advance."""
    findings = json.loads(run([binary, "lint", "--json", "--target", compiler, "."], folder, allowed=(0, 1)))
    errors = {(Path(finding["path"]).name, finding["rule"]) for finding in findings if finding["severity"] == "error"}

    def is_due(example: Example) -> bool:
        if compiler in CHIPS or example.target in CHIPS:
            return example.target == compiler
        if not example.is_bad:
            return example.names(compiler)
        can_show = compiler != WITHOUT_PLANNER or not example.is_overflow()
        return can_show and (example.file.name, example.rule["id"]) in errors

    return [example for example in examples if is_due(example)]


def check(examples: list[Example], compiler: str, toolchains: Path, folder: Path) -> list[str]:
    version = NEWEST if compiler in CHIPS else compiler
    python = toolchains / version.replace("@", "-") / "bin" / "python"
    files = sorted({example.file for example in examples})
    output = run([python, ORACLE, *CHIPS.get(compiler, []), *files], folder)
    verdicts = {Path(verdict["file"]): verdict for verdict in map(json.loads, output.splitlines())}
    failures = []
    for example in examples:
        verdict = verdicts[example.file]
        if example.is_bad and verdict["accepted"]:
            failures.append(f"{example} is accepted by {compiler}")
        # An accepted file has a message only if nothing in it was compiled.
        elif not example.is_bad and (not verdict["accepted"] or verdict["message"]):
            failures.append(f"{example} is not compiled by {compiler}: {' '.join(verdict['message'].split())[:200]}")
    return failures


def run(command: list[str | Path], folder: Path, allowed: tuple[int, ...] = (0,)) -> str:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode not in allowed:
        sys.exit(f"{command[0]} failed with status {result.returncode}:\n{result.stderr}")
    return result.stdout


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()))
