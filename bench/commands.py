#!/usr/bin/env python3
"""Runs each command on each of some shaders, and prints a Markdown table of CPU seconds, child processes included."""

import argparse
import statistics
import tempfile
from pathlib import Path

from common import SHIRR, TARGETS, Shirr, print_header, print_row

# In order, since some read what others wrote. The first run of --export-graphs fills the cache, and is not timed.
COMMANDS = {
    "`capture`": "capture {shader} --target {target} -o {capture}",
    "`compile`": "compile {capture} -o {out} --no-cache",
    "`compile --effort quick`": "compile {capture} -o {out}/quick --effort quick --no-cache",
    "`compile`, from the cache": "compile {capture} -o {out}/graphs --export-graphs",
    "`verify`": "verify {capture} {out}/a.bin",
    "`verify --accuracy`": "verify {capture} {out}/a.bin --accuracy",
    "`report`": "report {out}/run.jsonl",
    "`report --html`": "report {out}/run.jsonl --html {out}/page.html --no-cache",
    "`explain`": "explain {capture}",
    "`extract`": "extract {out}/graphs/a.egraph.json",
    "`sweep`, two points": "sweep {capture} -o {out}/sweep --vary extraction.loop_weight=2,8 --no-cache",
    "`rules suggest`": "rules suggest {capture}",
    "`rules ablate --effort quick`": "rules ablate {capture} --effort quick",
    "`rules interactions --effort quick`": "rules interactions {capture} --effort quick",
}
WITHOUT_SHADER = {
    "`--version`": ["--version"],
    "`completions bash`": ["completions", "bash"],
    "`cost-model`": ["cost-model"],
    "`opt`, two operations": ["opt", "(fadd (fmul a b) c)"],
    "`rules check`, one rule": ["rules", "check", "--rule", "fmul-factor"],
}
# A command that takes less than this many seconds is run several times.
SHORT, REPEATS = 0.2, 5


def seconds(shirr: Shirr, words: list[str]) -> str:
    first = shirr.run(*words).cpu
    if first < SHORT or "--export-graphs" in words:
        first = statistics.median(shirr.run(*words).cpu for _ in range(REPEATS))
    return f"{first:.3f}" if first < 0.0995 else f"{first:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shaders", type=Path, nargs="+", metavar="SHADER", help="SPIR-V or GLSL")
    parser.add_argument("--target", choices=TARGETS, default=TARGETS[0])
    parser.add_argument("--shirr", default=SHIRR, help="the program to measure, with examples/compare beside it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        shirr = Shirr(options.shirr, work / "cache")
        library = Shirr(str(Path(shirr.program).parent / "examples/compare"), work / "cache")
        places = [
            {"shader": shader, "target": options.target, "capture": work / f"{at}/a.capture", "out": work / f"{at}/out"}
            for at, shader in enumerate(options.shaders)
        ]

        def times(program: Shirr, command: str) -> list[str]:
            return [seconds(program, [word.format(**place) for word in command.split()]) for place in places]

        print_header([shader.name for shader in options.shaders])
        for title, command in COMMANDS.items():
            print_row(title, times(shirr, command))
        print_row("The library's `compile`", times(library, "{capture}"))
        print()
        print_header(["s"])
        for title, words in WITHOUT_SHADER.items():
            print_row(title, [seconds(shirr, words)])


if __name__ == "__main__":
    main()
