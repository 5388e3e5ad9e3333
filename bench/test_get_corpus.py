"""get_corpus.py, on a package that is made here."""

import gzip
import hashlib
import io
import shutil
import struct
import subprocess
import tempfile
import unittest
import zipfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import get_corpus
from common import Shader


def module(width: int, other: int) -> bytes:
    """%3 is the width of the workgroup and %4 its height. %5 has the SpecId of %3."""
    code = [(71, 3, 1, 0), (71, 4, 1, 1), (71, 5, 1, 0), (71, 6, 11, 25), (50, 1, 3, width), (50, 1, 4, other)]
    body = [*code, (50, 1, 5, width), (51, 2, 6, 3, 4, 4), (54, 1, 7, 0, 8), (56,), (54, 1, 9, 0, 8), (56,)]
    words = [word for opcode, *rest in body for word in (opcode | (1 + len(rest)) << 16, *rest)]
    return struct.pack(f"<{5 + len(words)}I", 0x07230203, 0x10000, 0, 10, 0, *words)


class Moved(get_corpus.Archive):
    """An archive in which `game` has moved on to version 2, and `gone` is no more."""

    def __init__(self, work: Path, suites: list[str]) -> None:
        self.work = work

    def apt(self, *command: str) -> str:
        if command[0] == "apt-cache":
            return "game | 2 | unstable\ngame | 2 | testing\n" if command[-1] == "game" else ""
        root = self.work / "root"
        (root / "DEBIAN").mkdir(parents=True)
        (root / "DEBIAN").chmod(0o755)
        (root / "DEBIAN/control").write_text("Package: game\nVersion: 2\nArchitecture: all\n")
        (root / "plain.spv").write_bytes(module(1, 1))
        junk = get_corpus.GZIP + b"\xff" * 9 + get_corpus.MAGIC + bytes(21)
        (root / "library.so").write_bytes(junk + module(1, 2) + module(1, 3) + b"text" + gzip.compress(module(1, 4)))
        with zipfile.ZipFile(root / "data.wz", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("shaders/a.spv", module(1, 5))
        subprocess.run(["dpkg-deb", "--build", root, self.work / "game.deb"], check=True, capture_output=True)
        return ""


@unittest.skipUnless(shutil.which("dpkg-deb"), "the script needs dpkg")
class Fetch(unittest.TestCase):
    def test_it_finds_shaders_wherever_they_are_and_names_the_rest(self) -> None:
        def shader(package: str, number: int) -> Shader:
            return Shader(package, "1", f"s{number}", hashlib.sha256(module(64, number)).hexdigest())

        shaders = [*(shader("game", number) for number in range(1, 7)), shader("gone", 7)]
        with tempfile.TemporaryDirectory() as name, mock.patch("get_corpus.Archive", Moved):
            folder, said = Path(name, "spirv"), io.StringIO()
            with redirect_stdout(said), redirect_stderr(io.StringIO()):
                self.assertFalse(get_corpus.fetch(shaders, folder, []))
            written = {path.name: path.read_bytes() for path in folder.iterdir()}
            self.assertEqual(written, {f"s{number}.spv": module(64, number) for number in range(1, 6)})
            self.assertEqual(list(Path(name).iterdir()), [folder])
        expected = [
            "game: 1 not found; they are from 1, and the archive has 2",
            "  s6",
            "gone: 1 not found; they are from 1, and the archive has no such package",
            "  s7",
            f"5 of 7 shaders are in {folder}, bit for bit",
        ]
        self.assertEqual(said.getvalue().splitlines(), expected)
