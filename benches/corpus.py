"""Lints checkouts of real projects, and prints what was read and found in each.

Usage: corpus.py SKILLS_BINARY REPOSITORY... [--findings]

The table has the commit of each checkout, so that a run can be repeated. `--findings` also lists every error and
warning with its line of code, to be judged by reading.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path
from typing import Any


def run(command: list[str], folder: Path) -> str:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    # `lint` exits 1 when it finds an error.
    if result.returncode > 1:
        raise SystemExit(f"`{' '.join(command)}` failed in {folder}: {result.stderr}")
    return result.stdout


def describe(repository: Path, finding: dict[str, Any]) -> str:
    path = repository / finding["path"]
    lines = path.read_text(errors="replace").split("\n") if path.is_file() else [""]
    place = f"{repository.name}/{finding['path']}:{finding['line']}"
    code = lines[finding["line"] - 1].strip()
    return f"{place}: {finding['severity']}[{finding['rule']}] {finding['message']}\n    {code[:160]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=os.path.abspath)
    parser.add_argument("repositories", nargs="+", type=lambda name: Path(name).resolve())
    parser.add_argument("--findings", action="store_true")
    options = parser.parse_args()
    print("| Repository | Commit | Kernels read | Passed over | Errors | Warnings |\n|---|---|--:|--:|--:|--:|")
    descriptions = []
    for repository in options.repositories:
        commit = run(["git", "rev-parse", "--short=10", "HEAD"], repository).strip()
        kernels = json.loads(run([options.binary, "lint", "--coverage", "--json"], repository))
        findings = json.loads(run([options.binary, "lint", "--json"], repository))
        read = sum(kernel["read"] for kernel in kernels)
        errors = sum(finding["severity"] == "error" for finding in findings)
        counts = f"{read} | {len(kernels) - read} | {errors} | {len(findings) - errors}"
        print(f"| {repository.name} | `{commit}` | {counts} |", flush=True)
        descriptions += [describe(repository, finding) for finding in findings]
    if options.findings:
        print("\n".join(descriptions))


if __name__ == "__main__":
    main()
