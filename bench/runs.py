#!/usr/bin/env python3
"""Measures large runs, on Linux. Each measure prints its figures, and fails if two reports that must agree do not.

bench/runs.py scaling INPUT...   one core against two; needs a quiet machine
bench/runs.py cached INPUT...    a run in which everything comes from the cache
bench/runs.py report             reports over 100,000 results
bench/runs.py endurance          10,000 inputs through kill -9 and a full disk, in a mount namespace of its own
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from common import ROOT, SHIRR, Shirr

SMALL = sorted(ROOT.glob("tests/shaders/*/frag-stencil.frag.capture"))


def scaling(shirr: Shirr, work: Path, inputs: list[str], effort: str) -> None:
    command = ["compile", *inputs, "--effort", effort, "--no-cache"]
    one, two = (shirr.run(*command, "-o", work / str(jobs), "--jobs", jobs) for jobs in (1, 2))
    if one.output != two.output:
        sys.exit("the totals depend on --jobs")
    print(f"one core: {one}\ntwo cores: {two}\nspeed-up: {one.wall / two.wall:.2f}")


def cached(shirr: Shirr, work: Path, inputs: list[str], effort: str) -> None:
    for title, folder in [("compiled", "a"), ("cached, same folder", "a"), ("cached, new folder", "b")]:
        print(f"{title}: {shirr.run('compile', *inputs, '--effort', effort, '-o', work / folder)}")


def report(shirr: Shirr, work: Path, count: int) -> None:
    """The results are those of the examples, copied under new names with their figures varied."""
    shirr.run("compile", ROOT / "examples", "--effort", "none", "-o", work / "seed")
    header, *lines = (work / "seed/run.jsonl").read_text().splitlines()
    for seed, name in enumerate(["before", "after"]):
        dice = random.Random(seed)
        with open(work / f"{name}.jsonl", "w") as journal:
            print(header, file=journal)
            for at in range(count):
                entry = json.loads(lines[at % len(lines)])
                entry |= {"name": f"game{at % 97}/{at}", "application": f"game{at % 97}"}
                figures = entry["outcome"]["compiled"]["shirr"]
                figures |= {key: value + dice.randrange(3) for key, value in figures.items()}
                print(json.dumps(entry, separators=(",", ":")), file=journal)
    for runs in [[work / "after.jsonl"], [work / "before.jsonl", work / "after.jsonl"]]:
        for form in [[], ["--json"], ["--csv"], ["--html", str(work / "page.html"), "--details", "0"]]:
            title = f"{len(runs)} x {count} results, {form[0] if form else 'text'}"
            print(f"{title}: {shirr.run('report', *runs, *form)}")


def progress(child: "subprocess.Popen[bytes]", folder: Path) -> Iterator[tuple[int, float]]:
    """While a run lasts, how many shaders it has written, and the megabytes that it holds."""
    while child.poll() is None:
        status = Path(f"/proc/{child.pid}/status").read_text().split()
        if "VmRSS:" in status and folder.exists():
            done = sum(name.endswith(".bin") for name in os.listdir(folder))
            yield done, int(status[status.index("VmRSS:") + 1]) / 1024
        time.sleep(0.25)


def endurance(shirr: Shirr, work: Path, count: int) -> None:
    inputs, disk = work / "inputs", work / "disk"
    inputs.mkdir()
    disk.mkdir()
    texts = [path.read_text() for path in SMALL]
    for at in range(count):
        # The first line makes each text a new one to the cache.
        (inputs / f"game{at % 7}-{at}.capture").write_text(f"shader {at}\n{texts[at % len(texts)]}")
    command = ["compile", inputs, "--effort", "none", "-o"]

    child = shirr.start(*command, work / "whole")
    samples = list(progress(child, work / "whole"))
    for share in (10, 25, 50, 75, 100):
        peak = max((held for done, held in samples if 100 * done <= share * count), default=0)
        print(f"most memory up to {share}% of the run: {peak:.0f} MB")

    def unfinished() -> int:
        return len(json.loads(broken.run("report", disk / "run", "--json", status=1).output)["left_out"])

    # The disk holds the run and its cache, and has room for about half of them.
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={9 * count}k", "tmpfs", disk], check=True)
    try:
        broken = Shirr(shirr.program, disk / "cache")
        for share in (10, 25):
            child = broken.start(*command, disk / "run")
            next(done for done, _ in progress(child, disk / "run") if 100 * done >= share * count)
            child.kill()
            child.wait()
            print(f"after kill -9: {unfinished()} unfinished")
        broken.run(*command, disk / "run", status=1)
        print(f"after a full disk: {unfinished()} unfinished")
        subprocess.run(["mount", "-o", f"remount,size={40 * count}k", disk], check=True)
        print(f"resumed: {broken.run(*command, disk / 'run')}")
        subprocess.run(["diff", "-r", work / "whole", disk / "run"], check=True)
        for form in [[], ["--json"], ["--csv"]]:
            if shirr.run("report", work / "whole", *form).output != shirr.run("report", disk / "run", *form).output:
                sys.exit("the resumed run gives another report")
        print("its files and its reports are those of the unbroken run")
    finally:
        subprocess.run(["umount", disk], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["scaling", "cached", "report", "endurance"])
    parser.add_argument("inputs", nargs="*", default=[str(ROOT / "examples")])
    parser.add_argument("--shirr", default=SHIRR, help="the program to measure")
    parser.add_argument("--effort", default="none", help="for scaling and cached")
    parser.add_argument("--count", type=int, help="another number of results or inputs")
    parser.add_argument("--unshared", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure == "endurance" and not options.unshared:
        os.execvp("unshare", ["unshare", "--map-root-user", "--mount", sys.executable, *sys.argv, "--unshared"])
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        shirr = Shirr(options.shirr, work / "cache")
        if options.measure == "scaling":
            scaling(shirr, work, options.inputs, options.effort)
        elif options.measure == "cached":
            cached(shirr, work, options.inputs, options.effort)
        elif options.measure == "report":
            report(shirr, work, options.count or 100_000)
        else:
            endurance(shirr, work, options.count or 10_000)


if __name__ == "__main__":
    main()
