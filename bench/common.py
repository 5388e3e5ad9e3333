"""What the benchmarks share: the list of the corpus, running shirr, and Markdown tables."""

import csv
import hashlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHIRR = str(ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/shirr")
MANIFEST = ROOT / "bench/corpus.tsv"
TARGETS = ["navi21", "vega10", "a750"]


@dataclass(frozen=True)
class Shader:
    """A row of the manifest. The version is that of the package in which it was first found."""

    package: str
    version: str
    name: str
    sha256: str

    def is_in(self, folder: Path) -> bool:
        path = folder / f"{self.name}.spv"
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


def read_manifest(path: Path = MANIFEST) -> list[Shader]:
    with open(path, newline="") as manifest:
        return [Shader(**row) for row in csv.DictReader(manifest, delimiter="\t")]


def program(name: str) -> str:
    if not (path := shutil.which(name)):
        sys.exit(f"error: {name} is missing: run `cargo build --release`, or name another with --shirr")
    return os.path.abspath(path)


@dataclass
class Usage:
    wall: float
    cpu: float
    megabytes: float
    output: bytes

    def __str__(self) -> str:
        return f"{self.wall:.2f} s, {self.cpu:.2f} s of CPU, {self.megabytes:.0f} MB"


class Shirr:
    def __init__(self, name: str, cache: Path) -> None:
        self.program, self.cache = program(name), cache

    def start(self, *words: object) -> "subprocess.Popen[bytes]":
        environment = os.environ | {"SHIRR_CACHE": str(self.cache)}
        return subprocess.Popen([self.program, *map(str, words)], stdout=subprocess.PIPE, env=environment)

    def run(self, *words: object, status: int = 0) -> Usage:
        began, child = time.monotonic(), self.start(*words)
        assert child.stdout
        output = child.stdout.read()
        _, code, used = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(code)
        if child.returncode != status:
            sys.exit(f"shirr {words[0]} ended with status {child.returncode}, not {status}")
        cpu = used.ru_utime + used.ru_stime
        return Usage(time.monotonic() - began, cpu, used.ru_maxrss / 1024, output)


def print_header(titles: Sequence[str]) -> None:
    print_row("", titles)
    print("|---" + "|--:" * len(titles) + "|")


def print_row(title: str, cells: Sequence[object]) -> None:
    print("|" + "".join(f" {cell} |" if cell != "" else " |" for cell in [title, *cells]), flush=True)
