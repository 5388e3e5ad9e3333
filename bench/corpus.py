#!/usr/bin/env python3
"""Compiles a corpus under several settings, and prints a Markdown table of instructions against Mesa's and of time.

bench/corpus.py split CORPUS   what the back end, the rules and extraction each gain
bench/corpus.py curve CORPUS   gain against time, for each effort
bench/corpus.py floats CORPUS  relaxed floats beside exact ones, with each result verified

CORPUS holds a folder of captures for each target. A time is CPU time for each shader.
"""

import argparse
import json
import resource
import subprocess
import tempfile
from pathlib import Path

TARGETS = ["navi21", "vega10", "a750"]
MEASURES = {
    "split": {
        "`--effort none`": "--no-verify --effort none",
        "Default, without rules or refactoring": "--no-verify --without float,integer,logic,refactor",
        "Default, with greedy extraction": "--no-verify --set extraction.search=false",
        "Default": "--no-verify",
    },
    "curve": {f"`{effort}`": f"--no-verify --effort {effort}" for effort in ["none", "quick", "default", "max"]},
    "floats": {f"`--float {policy}`": f"--float {policy}" for policy in ["relaxed", "exact"]},
}


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def cells(shirr: str, captures: list[Path], options: str) -> list[str]:
    """The change in instructions, and the time. A shader that fails ends the benchmark."""
    with tempfile.TemporaryDirectory() as folder:
        command = [shirr, "compile", *map(str, captures), "-o", folder, "--json", "--no-cache", *options.split()]
        before = cpu_seconds()
        shaders = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["shaders"]
        seconds = cpu_seconds() - before
    mesa, ours = (sum(shader[side]["instructions"] for shader in shaders) for side in ("mesa", "shirr"))
    return [f"{100 * (ours / mesa - 1):+.1f}%", f"{seconds / len(captures):.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth shader")
    parser.add_argument("--shirr", default=str(Path(__file__).parent.parent / "target/release/shirr"))
    options = parser.parse_args()
    corpus = [sorted((options.corpus / target).glob("*.capture"))[:: options.every] for target in TARGETS]
    if not all(corpus):
        parser.error(f"{options.corpus} lacks captures for one of {', '.join(TARGETS)}")
    print("| |" + "".join(f" {target} | s |" for target in TARGETS) + "\n|---" + "|--:" * 2 * len(TARGETS) + "|")
    for title, settings in MEASURES[options.measure].items():
        row = [cell for captures in corpus for cell in cells(options.shirr, captures, settings)]
        print(f"| {title} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
