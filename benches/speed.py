"""Times each command that users call, on small and large inputs, beside its peer where that is installed.

Usage: speed.py SKILLS_BINARY [--skills FOLDER] [--kernels FOLDER] [--repository FOLDER] [--only WORD]

Inputs are generated, unless real ones are given: a large tree of skills, a tree of Triton files, and a git repository
with a skill named `cuda-c-api`. The peers are found on the PATH: `agnix`, `ruff`, `rg`, `nvcc`, `gh`, `pre-commit`, and
npm's `skills` under the name `npm-skills`. Every command gets a scratch home, with telemetry off.
"""

import argparse
import json
import os
import random
import shlex
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIME = shutil.which("time")


@dataclass
class Job:
    name: str
    ours: str
    peers: tuple[str, ...] = ()
    # A shell command that runs, untimed, before each measurement.
    reset: str = "true"
    runs: int = 15
    stdin: str = os.devnull


def run_once(command: str, job: Job, prefix: tuple[str, ...] = ()) -> tuple[float, float]:
    subprocess.run(job.reset, shell=True, check=True, capture_output=True)
    with open(job.stdin) as stdin:
        start = time.perf_counter()
        quiet = subprocess.DEVNULL
        child = subprocess.Popen([*prefix, *shlex.split(command)], stdin=stdin, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(child.pid, 0)
    if command == job.ours and os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"`{command}` failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def measure(job: Job) -> None:
    commands = [job.ours, *(peer for peer in job.peers if shutil.which(peer.split()[0]))]
    # The commands take turns, so that a busy moment falls on all alike. The first round warms the caches.
    rounds = [[run_once(command, job) for command in commands] for _ in range(job.runs + 1)][1:]
    walls = [statistics.median(each[at][0] for each in rounds) for at in range(len(commands))]
    for at, command in enumerate(commands):
        cpu = statistics.median(each[at][1] for each in rounds)
        memory = "?"
        if TIME:  # A child of ours would count this process's memory as its own.
            run_once(command, job, (TIME, "-f", "%M", "-o", "../memory"))
            memory = f"{int(Path('../memory').read_text().split()[-1]) / 1024:.0f}"
        who, ratio = (
            (job.name, "") if at == 0 else (f"· {Path(command.split()[0]).name}", f"{walls[at] / walls[0]:.1f}x")
        )
        print(f"| {who} | {walls[at] * 1e3:.1f} | {cpu * 1e3:.1f} | {memory} | {ratio} |", flush=True)


def generate_skills(folder: Path, count: int) -> Path:
    words = [word for page in ROOT.glob("skills/*/SKILL.md") for word in page.read_text().split() if word.isalpha()]
    random.seed(count)
    for number in range(count):
        (skill := folder / "skills" / f"skill-{number}").mkdir(parents=True)
        description, body = (" ".join(random.choices(words, k=length)) for length in (20, 500))
        (skill / "SKILL.md").write_text(f"---\nname: skill-{number}\ndescription: {description}\n---\n{body}\n")
    return folder


def copies(folder: Path, pattern: str, count: int) -> Path:
    folder.mkdir()
    sources = [path for path in sorted(ROOT.glob(pattern)) if path.name != "eager.py"]
    for number in range(count):
        source = sources[number % len(sources)]
        shutil.copy(source, folder / f"k{number}{source.suffix}")
    return folder


def index_with_sqlite(folder: str) -> None:
    with sqlite3.connect("fts.db") as database:
        database.execute("create virtual table skills using fts5(path, text, tokenize='porter')")
        rows = ((str(path), path.read_text(errors="replace")) for path in Path(folder).rglob("SKILL.md"))
        database.executemany("insert into skills values (?, ?)", rows)


def mcp_session(path: Path, calls: int) -> str:
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "speed", "version": "1"}}
    search = {"name": "search", "arguments": {"query": "bank conflict"}}
    messages = [{"id": 0, "method": "initialize", "params": hello}, {"method": "notifications/initialized"}]
    messages += [{"id": 1 + number, "method": "tools/call", "params": search} for number in range(calls)]
    path.write_text("".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages))
    return str(path)


def jobs(options: argparse.Namespace, scratch: Path) -> list[Job]:
    skills = options.binary
    few, thousand, many = (generate_skills(scratch / f"s{count}", count) for count in (100, 1000, 10_000))
    large = options.skills or generate_skills(scratch / "large", 5000)
    huge = generate_skills(scratch / "huge", 50_000)
    triton = options.kernels or copies(scratch / "triton", "skills/*/fixtures/*/*.py", 1000)
    cuda = copies(scratch / "cuda", "skills/*/fixtures/*/*.cu", 1000)
    repository = options.repository or ROOT
    one_triton, one_cuda = (ROOT / "skills/reduce/fixtures/softmax" / f"softmax.{end}" for end in ("py", "cu"))
    empty, cold = "find . -mindepth 1 -delete", "rm -rf fts.db $HOME/.cache/skills"
    hook = {"id": "lint", "name": "lint", "entry": f"{skills} lint", "language": "system"}
    (scratch / "hook.yaml").write_text(json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]}))
    agent = f"'{sys.executable} {ROOT}/examples/scripted_agent.py'"

    def adding(name: str, source: Path, peers: int) -> Job:
        others = (f"gh skill install {source} --from-local --all --dir out", f"npm-skills add {source} -y -a codex")
        return Job(name, f"{skills} add {source} -y -a codex", others[:peers], empty, 3)

    one = f"add file://{repository} --skill cuda-c-api -y -a codex"
    return [
        Job("`--version`", f"{skills} --version", runs=50),
        Job("lint, one Triton file", f"{skills} lint {one_triton}", (f"ruff check --no-cache {one_triton}",), runs=50),
        Job("lint, a Triton tree", f"{skills} lint {triton}", (f"ruff check --no-cache --isolated {triton}",)),
        Job("lint, one CUDA file", f"{skills} lint {one_cuda}", (f"nvcc -arch=sm_80 -c {one_cuda}",), runs=5),
        Job("lint, 1,000 CUDA files", f"{skills} lint {cuda}", runs=5),
        Job(
            "lint, as a hook",
            f"pre-commit run -c ../hook.yaml --files {one_cuda.name}",
            (),
            f"git init; cp {one_cuda} .",
            5,
        ),
        Job("validate, one skill", f"{skills} validate {few}/skills/skill-0", (f"agnix {few}/skills/skill-0",), empty),
        Job("validate, a large tree", f"{skills} validate {large}", (f"agnix {large}",), runs=5),
        Job("search, built-in", f"{skills} search bank conflict", runs=50),
        Job(
            "render, built-in", f"{skills} render --task 'matmul, K=131072' --dsl triton_ascend --budget 4000", runs=50
        ),
        Job("show, built-in", f"{skills} show reduce"),
        Job("mcp, a session of 100 searches", f"{skills} mcp", runs=5, stdin=mcp_session(scratch / "mcp", 100)),
        Job("search, a large tree", f"{skills} search --from {large} code review", (f"rg -il 'code review' {large}",)),
        Job(
            "search, indexing that tree",
            f"{skills} search --from {large} x",
            (f"{sys.executable} {__file__} --fts5 {large}",),
            cold,
            5,
        ),
        Job(
            "search, 50,000 skills",
            f"{skills} search --from {huge} kernel tile",
            (f"rg -il 'kernel tile' {huge}",),
            runs=5,
        ),
        Job("search, indexing 50,000", f"{skills} search --from {huge} x", (), cold, 1),
        adding("add, 100 skills", few, 2),
        adding("add, 1,000 skills", thousand, 2),
        adding("add, 10,000 skills", many, 0),
        Job("add, one from git, cold cache", f"{skills} {one}", (f"npm-skills {one}",), f"{empty}; {cold}", 5),
        Job("add, one from git, warm cache", f"{skills} {one}", (f"npm-skills {one}",), empty, 5),
        Job("list, 1,000 installed", f"{skills} list", ("npm-skills list",), f"{skills} add {thousand} -y -a codex", 5),
        Job("check, 1,000 installed", f"{skills} check", (), f"{skills} add {thousand} -y -a codex", 5),
        Job("remove, 1,000 installed", f"{skills} remove --all", (), f"{skills} add {thousand} -y -a codex", 5),
        Job(
            "verify, a C kernel, cold cache",
            f"{skills} verify {ROOT}/examples/softmax.cpp --problem reduce/softmax",
            (),
            cold,
            5,
        ),
        Job("test, the CPU fixtures, warm cache", f"{skills} test --backend cpu", runs=3),
        Job(
            "optimize, 8 attempts",
            f"{skills} optimize start --problem split-k/matmul --max-attempts 8 --agent {agent}",
            (),
            empty,
            1,
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=os.path.abspath)
    for name in ("skills", "kernels", "repository"):
        parser.add_argument(f"--{name}", type=os.path.abspath)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ.update(HOME=name, DISABLE_TELEMETRY="1", DO_NOT_TRACK="1", GH_TELEMETRY="false")
        (scratch / "project").mkdir()
        os.chdir(scratch / "project")
        print("| Command | Wall, ms | CPU, ms | Memory, MB | Peer over ours |\n|---|--:|--:|--:|--:|")
        for job in jobs(options, scratch):
            if options.only in job.name:
                measure(job)


if __name__ == "__main__":
    index_with_sqlite(sys.argv[2]) if sys.argv[1:2] == ["--fts5"] else main()
