#!/usr/bin/env python3
"""Compiles a corpus, and prints a Markdown table of its figures against Mesa's and of time.

bench/corpus.py headline CORPUS  the default options, with each result verified
bench/corpus.py split CORPUS     what the back end, the rules and extraction each gain
bench/corpus.py curve CORPUS     gain against time, for each effort
bench/corpus.py floats CORPUS    relaxed floats beside exact ones, with each result verified

CORPUS holds a folder of captures for each target, as get_corpus.py makes it. A time is CPU time for each shader.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import SHIRR, TARGETS, Shirr, print_header, print_row, read_manifest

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
# The figures that only one family has.
OTHER_FIGURES = {
    "Latency": "latency",
    "Inverse throughput": "inverse_throughput",
    "`(ss)` stalls": "ss_stall",
    "`(sy)` stalls": "sy_stall",
    "Preamble": "preamble",
}


@dataclass
class Run:
    """Each shader's row of `shirr compile --json`, what its STEM.json says of its extraction, and the mean time."""

    shaders: list[dict[str, Any]]
    extractions: list[dict[str, Any]]
    seconds: str

    def total(self, side: str, figure: str, stage: str | None = None) -> int:
        return sum(shader[side].get(figure, 0) for shader in self.shaders if stage in (None, shader["stage"]))

    def change(self, figure: str, stage: str | None = None) -> str:
        return percent(self.total("mesa", figure, stage), self.total("shirr", figure, stage))

    def count(self, figure: str, lower: str, higher: str) -> int:
        return sum(shader[lower][figure] < shader[higher][figure] for shader in self.shaders)


def percent(before: float, after: float) -> str:
    return f"{100 * (after / before - 1):+.1f}%".replace("-", "\N{MINUS SIGN}") if before else ""


def compile_all(program: str, captures: list[Path], options: str = "") -> Run:
    """A shader that fails ends the benchmark."""
    with tempfile.TemporaryDirectory() as name:
        out = Path(name)
        shirr = Shirr(program, out / "cache")
        usage = shirr.run("compile", *captures, "-o", out, "--json", "--no-cache", *options.split())
        shaders = json.loads(usage.output)["shaders"]
        records = [json.loads((out / f"{shader['stem']}.json").read_text()) for shader in shaders]
    return Run(shaders, [record["extraction"] for record in records], f"{usage.cpu / len(captures):.2f}")


def headline(run: Run) -> dict[str, object]:
    cost, bound = (sum(extraction[key] for extraction in run.extractions) for key in ("cost", "lower_bound"))
    fewer, more = run.count("instructions", "shirr", "mesa"), run.count("instructions", "mesa", "shirr")
    return {
        "Shaders": len(run.shaders),
        "Mesa's instructions": f"{run.total('mesa', 'instructions'):,}",
        "Ours": f"{run.total('shirr', 'instructions'):,}",
        "**Change**": f"**{run.change('instructions')}**",
        **{f"In {stage} shaders": run.change("instructions", stage) for stage in ["fragment", "vertex", "compute"]},
        "Shaders with fewer / with more": f"{fewer} / {more}",
        "Occupancy": run.change("occupancy"),
        "Shaders with less occupancy": run.count("occupancy", "shirr", "mesa"),
        **{title: run.change(figure) for title, figure in OTHER_FIGURES.items()},
        "Extractions proven optimal": sum(extraction["optimal"] for extraction in run.extractions),
        "Total extraction cost over its lower bound": percent(bound, cost),
        "CPU seconds a shader": run.seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["headline", *MEASURES])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth shader")
    parser.add_argument("--shirr", default=SHIRR, help="the program to measure")
    options = parser.parse_args()
    if options.every < 1:
        parser.error("--every takes a number from 1")
    corpus = [sorted((options.corpus / target).glob("*.capture")) for target in TARGETS]
    names = {shader.name for shader in read_manifest()}
    for target, captures in zip(TARGETS, corpus):
        if not captures:
            parser.error(f"{options.corpus / target} holds no captures")
        if (found := {path.stem for path in captures}) != names:
            difference = f"lacks {len(names - found)} shaders of the corpus, and has {len(found - names)} others"
            print(f"warning: {options.corpus / target} {difference}", file=sys.stderr)
    corpus = [captures[:: options.every] for captures in corpus]

    if options.measure == "headline":
        columns = [headline(compile_all(options.shirr, captures)) for captures in corpus]
        print_header(TARGETS)
        for title in columns[0]:
            print_row(title, [column[title] for column in columns])
        return
    print_header([title for target in TARGETS for title in (target, "s")])
    for title, settings in MEASURES[options.measure].items():
        runs = [compile_all(options.shirr, captures, settings) for captures in corpus]
        print_row(title, [cell for run in runs for cell in (run.change("instructions"), run.seconds)])


if __name__ == "__main__":
    main()
