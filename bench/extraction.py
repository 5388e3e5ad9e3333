#!/usr/bin/env python3
"""Runs `shirr extract` beside two of extraction-gym's extractors, and prints a Markdown table.

Each folder that holds graphs is a suite. A time is the CPU time of a whole process, reading its graph included.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

GYM = ["faster-greedy-dag", "faster-ilp-cbc-timeout"]
# CBC overruns its own limit of 10 s on some graphs.
CPU_SECONDS = 60
# Costs that differ by less than this part of themselves are equal.
TOLERANCE = 1e-8


@dataclass
class Result:
    """What one extractor made of one graph."""

    cost: float
    seconds: float
    bound: float = 0.0
    optimal: bool = False


def run(command: list[str]) -> tuple[str | None, float]:
    """The output of a command, or None if it failed, and its CPU time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return (done.stdout if done.returncode == 0 else None), seconds


def shirr(binary: str, graph: Path, effort: str) -> Result | None:
    """Our extractor."""
    text, seconds = run([binary, "extract", "--json", "--effort", effort, str(graph)])
    if text is None:
        return None
    found = json.loads(text)
    return Result(found["cost"], seconds, found["lower_bound"], found["optimal"])


def gym(binary: str, graph: Path, extractor: str) -> Result | None:
    """One of the gym's."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out.json")
        text, seconds = run([binary, "--extractor", extractor, "--out", str(out), str(graph)])
        return None if text is None else Result(json.loads(out.read_text())["dag"], seconds)


def row(name: str, graphs: list[list[Result]]) -> str:
    """The totals over some graphs, each with the results of greedy, CBC and shirr."""
    cells = [name, str(len(graphs))]
    for results in zip(*graphs, strict=True):
        cells += [f"{sum(r.cost for r in results):.2f}", f"{sum(r.seconds for r in results):.2f}"]
    lower = sum(ours.cost < cbc.cost * (1 - TOLERANCE) for _, cbc, ours in graphs)
    higher = sum(ours.cost > cbc.cost * (1 + TOLERANCE) for _, cbc, ours in graphs)
    cells += [f"{sum(ours.bound for *_, ours in graphs):.2f}", str(sum(ours.optimal for *_, ours in graphs))]
    return "| " + " | ".join([*cells, f"{lower} / {higher}"]) + " |"


def main() -> int:
    """The status is 1 if no graph was compared, or if another extractor went below one of our bounds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shirr", help="the shirr binary")
    parser.add_argument("gym", help="the extraction-gym binary, built with the feature ilp-cbc")
    parser.add_argument("data", type=Path, nargs="+", help="folders to search for graphs")
    parser.add_argument("--pattern", default="*.json", help="the names of graphs (default: %(default)s)")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth graph of a suite")
    parser.add_argument("--effort", default="default", help="for shirr")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    paths = sorted(path for folder in arguments.data for path in folder.rglob(arguments.pattern))
    suites: dict[Path, list[list[Result]]] = {}
    unsound = False
    for suite in dict.fromkeys(path.parent for path in paths):
        for path in [path for path in paths if path.parent == suite][:: arguments.every]:
            ours = shirr(arguments.shirr, path, arguments.effort)
            theirs = [gym(arguments.gym, path, name) for name in GYM] if ours else []
            results = [result for result in [*theirs, ours] if result]
            if ours is None or len(results) <= len(GYM):
                print(f"left out, as {'the gym' if ours else 'shirr'} gave no result: {path}", file=sys.stderr)
                continue
            print(row(str(path), [results]), file=sys.stderr)
            if any(result.cost < ours.bound * (1 - TOLERANCE) for result in results):
                print(f"THE BOUND IS UNSOUND: {path}", file=sys.stderr)
                unsound = True
            suites.setdefault(suite, []).append(results)
    if not suites:
        print("no graph was compared", file=sys.stderr)
        return 1

    print("| Suite | Graphs | Greedy | s | CBC | s | shirr | s | Bound | Proven | Below / above CBC |")
    print("|---" + "|--:" * 10 + "|")
    for suite, graphs in suites.items():
        print(row(suite.name, graphs))
    print(row("**All**", [graph for graphs in suites.values() for graph in graphs]))
    return int(unsound)


if __name__ == "__main__":
    sys.exit(main())
