#!/usr/bin/env python3
"""Rebuilds the benchmark corpus from Debian's packages. It needs apt and dpkg, but not root, and installs nothing.

FOLDER/spirv gets the shaders that corpus.tsv names, and FOLDER/TARGET gets their captures. The download is 1.7 GB, of
which 0ad-data is 1.4. A shader that is already there is not fetched again.

The exit status is 1 if a shader was not found or not captured. The others are still done.
"""

import argparse
import hashlib
import os
import re
import shutil
import struct
import subprocess
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

from common import MANIFEST, ROOT, SHIRR, TARGETS, Shader, program, read_manifest

# A version that has left unstable lives on in the later suites.
SUITES = ["unstable", "testing", "stable"]
WIDTH = 64

# From the SPIR-V specification.
MAGIC, HEADER_WORDS = struct.pack("<I", 0x07230203), 5
OP_LINE, OP_SPEC_CONSTANT, OP_SPEC_COMPOSITE, OP_FUNCTION, OP_FUNCTION_END, OP_DECORATE = 8, 50, 51, 54, 56, 71
OP_EXECUTION_MODE_ID, LOCAL_SIZE_ID = 331, 38
SPEC_ID, WORKGROUP_SIZE = 1, (11, 25)
GZIP = b"\x1f\x8b\x08"


def instructions(data: bytes, start: int = 0) -> Iterator[tuple[int, int, int]]:
    """The opcode, start and end of each instruction of a module. Only its last function tells where it ends."""
    at, previous = start + 4 * HEADER_WORDS, None
    while at + 4 <= len(data):
        opcode, words = struct.unpack_from("<HH", data, at)
        end = at + 4 * words
        if not at < end <= len(data) or data.startswith(MAGIC, at):
            return
        if previous == OP_FUNCTION_END and opcode not in (OP_FUNCTION, OP_LINE):
            return
        yield opcode, at, end
        at, previous = end, opcode


def modules(data: bytes) -> Iterator[bytes]:
    """The SPIR-V modules anywhere in a file, plain or gzipped."""
    for match in re.finditer(re.escape(MAGIC), data):
        ends = [end for opcode, _, end in instructions(data, match.start()) if opcode == OP_FUNCTION_END]
        if ends:
            yield data[match.start() : ends[-1]]
    for match in re.finditer(re.escape(GZIP), data):
        stream = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS)
        try:
            if stream.decompress(memoryview(data)[match.start() :], len(MAGIC)) == MAGIC:
                yield MAGIC + stream.decompress(stream.unconsumed_tail)
        except zlib.error:
            pass  # The three bytes were something else.


def with_width(module: bytes) -> bytes:
    """The corpus's one edit: a specialization constant that sets the width of the workgroup defaults to WIDTH."""
    code = [
        (opcode, at, struct.unpack(f"<{(end - at) // 4 - 1}I", module[at + 4 : end]))
        for opcode, at, end in instructions(module)
        if opcode in (OP_DECORATE, OP_SPEC_CONSTANT, OP_SPEC_COMPOSITE, OP_EXECUTION_MODE_ID)
    ]
    decorations = [words for opcode, _, words in code if opcode == OP_DECORATE]
    spec_ids = {words[0]: words[2] for words in decorations if words[1] == SPEC_ID}
    sizes = {words[0] for words in decorations if words[1:] == WORKGROUP_SIZE}
    widths = {
        spec_ids[words[2]]
        for opcode, _, words in code
        if (opcode == OP_SPEC_COMPOSITE and words[1] in sizes)
        or (opcode == OP_EXECUTION_MODE_ID and words[1] == LOCAL_SIZE_ID)
        if words[2] in spec_ids
    }
    edited = bytearray(module)
    for opcode, at, words in code:
        if opcode == OP_SPEC_CONSTANT and spec_ids.get(words[1]) in widths:
            struct.pack_into("<I", edited, at + 12, WIDTH)
    return bytes(edited)


def files(deb: Path) -> Generator[bytes, None, None]:
    """The contents of a package's files, with the *.spv of each zip archive in place of it."""
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", deb], stdout=subprocess.PIPE) as unpacker:
        try:
            with tarfile.open(fileobj=unpacker.stdout, mode="r|", bufsize=1 << 16) as package:
                for member in package:
                    if member.isfile() and (source := package.extractfile(member)):
                        # An archive may be of gigabytes, and is read from its end.
                        with tempfile.SpooledTemporaryFile(1 << 26, dir=str(deb.parent)) as file:
                            shutil.copyfileobj(source, file)
                            yield from contents(file)
        finally:
            unpacker.kill()


def contents(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    if file.read(4) == b"PK\x03\x04":
        with zipfile.ZipFile(file) as archive:
            yield from (archive.read(name) for name in archive.namelist() if name.endswith(".spv"))
    else:
        file.seek(0)
        yield file.read()


def extract(deb: Path, wanted: list[Shader], folder: Path) -> None:
    """Writes those of the wanted shaders that the package has."""
    left = set(wanted)
    with closing(files(deb)) as package:
        for module in (with_width(module) for data in package for module in modules(data)):
            digest = hashlib.sha256(module).hexdigest()
            for shader in [shader for shader in left if shader.sha256 == digest]:
                (folder / f"{shader.name}.spv").write_bytes(module)
                left.remove(shader)
            if not left:
                return


class Archive:
    """Debian's archive, through apt, which checks the index's signature and each download's hash."""

    def __init__(self, work: Path, suites: list[str]) -> None:
        command = [str(ROOT / "scripts/debian-apt"), str(work / "apt"), *suites]
        setup = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if setup.returncode:
            sys.exit("error: could not read the index of Debian's archive")
        self.work, self.environment = work, os.environ | {"APT_CONFIG": setup.stdout.strip()}

    def apt(self, *command: str) -> str:
        return subprocess.check_output(command, cwd=self.work, env=self.environment, text=True)

    def versions(self, package: str) -> list[str]:
        """Newest first."""
        rows = [line.split("|") for line in self.apt("apt-cache", "madison", package).splitlines()]
        return list(dict.fromkeys(row[1].strip() for row in rows if row[0].strip() == package))

    def search(self, wanted: list[Shader], folder: Path) -> str:
        """Looks for the shaders of one package in each of its versions. Returns what to say if some are not found."""
        package, pinned = wanted[0].package, wanted[0].version
        versions = self.versions(package)
        for version in [pinned] if pinned in versions else versions:
            if not (left := [shader for shader in wanted if not shader.is_in(folder)]):
                break
            print(f"downloading {package} {version}", file=sys.stderr)
            try:
                self.apt("apt-get", "download", "-qq", f"{package}={version}")
            except subprocess.CalledProcessError:
                return f"the download of {version} failed"
            for deb in self.work.glob("*.deb"):
                extract(deb, left, folder)
                deb.unlink()
        return f"they are from {pinned}, and the archive has {', '.join(versions) or 'no such package'}"


def fetch(shaders: list[Shader], folder: Path, suites: list[str]) -> bool:
    """Fills a folder with SPIR-V, names the shaders that it lacks, and returns whether it is whole."""
    folder.mkdir(parents=True, exist_ok=True)
    absent = [shader for shader in shaders if not shader.is_in(folder)]
    with tempfile.TemporaryDirectory(dir=folder.parent.resolve(), prefix=".download-") as work:
        archive = None
        for package in dict.fromkeys(shader.package for shader in absent):
            archive = archive or Archive(Path(work), suites)
            wanted = [shader for shader in absent if shader.package == package]
            reason = archive.search(wanted, folder)
            if lost := [shader.name for shader in wanted if not shader.is_in(folder)]:
                print(f"{package}: {len(lost)} not found; {reason}", *lost, sep="\n  ")
    found = sum(shader.is_in(folder) for shader in shaders)
    print(f"{found} of {len(shaders)} shaders are in {folder}, bit for bit", flush=True)
    return found == len(shaders)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--skip", action="append", default=[], metavar="PACKAGE", help="leave out its shaders")
    parser.add_argument("--suite", action="append", help=f"look here, and not in {', '.join(SUITES)}")
    parser.add_argument("--no-capture", action="store_true", help="stop at the SPIR-V")
    parser.add_argument("--manifest", type=Path, default=MANIFEST, help="another list of shaders")
    parser.add_argument("--shirr", default=SHIRR, help="the program that captures")
    options = parser.parse_args()
    shaders = read_manifest(options.manifest)
    packages = sorted({shader.package for shader in shaders})
    if unknown := set(options.skip) - set(packages):
        parser.error(f"there is no package {min(unknown)} to skip: choose from {', '.join(packages)}")

    shirr = None if options.no_capture else program(options.shirr)
    spirv = options.folder / "spirv"
    whole = fetch([shader for shader in shaders if shader.package not in options.skip], spirv, options.suite or SUITES)
    if shirr:
        for target in TARGETS:
            command = [shirr, "capture", spirv, "--target", target, "-o", options.folder / target]
            whole &= subprocess.run(command, check=False).returncode == 0
    sys.exit(0 if whole else 1)


if __name__ == "__main__":
    main()
