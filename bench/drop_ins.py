#!/usr/bin/env python3
"""Has Turnip load the overrides of a drop-in run, and compares what it makes of each with what shirr verified.

  bench/drop_ins.py MESA SPIRV RUN

MESA is the corpus's tools/mesa, SPIRV the folder with STEM.spv for each shader, and RUN the output of
`shirr compile --drop-in`. Turnip must assemble the same bytes, and print the same launch state.
"""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def differences(mesa: str, spirv: Path, stem: Path) -> list[str]:
    """What Turnip says of a shader's override that its record does not."""
    record = json.loads(Path(f"{stem}.json").read_text())
    launch, digest = record["launch"]["adreno"], record["drop_in"]["hash"]
    command = [mesa, "assemble", f"{spirv / stem.name}.spv", str(stem.parent / "overrides" / f"{digest}.asm")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        return [done.stderr.strip().splitlines()[-1]]
    listing, words = done.stdout.split("=== IR3 Assembly")[1].split("=== Binary")

    def figure(name: str) -> int:
        found = re.search(rf"^;.* (\d+) {name}\b", listing, re.MULTILINE)
        return int(found[1]) if found else 0

    code = b"".join(int(word, 16).to_bytes(8, "little") for word in words.split())
    data_offset = launch["constant_data_offset"]
    outputs = re.findall(r"(\S+) \((\w+)\)", "".join(re.findall(r": outputs:(.*)", listing)))
    pairs = {
        "hash": (re.findall(r"\(overridden\).* blake3 (\w+):", listing), [digest]),
        "code": (code, Path(f"{stem}.bin").read_bytes()[: len(code)]),
        "constant data offset": (data_offset and len(code) + -len(code) % 64, data_offset),
        "registers": (figure("full"), launch["registers"]),
        "const length": (figure("constlen"), launch["const_length"]),
        "wave size": (64 << figure("double_threadsize"), launch["wave_size"]),
        "early preamble": (bool(figure("early-preamble")), launch["early_preamble"]),
        "waves": (figure("max_waves"), record["figures"]["waves"]),
        "instructions": (figure("instr"), record["figures"]["instructions"]),
        "outputs": (sorted(outputs), sorted((output["register"], output["slot"]) for output in launch["outputs"])),
    }
    return [
        f"{name} differs" + ("" if name == "code" else f": Turnip has {theirs!r}, shirr {ours!r}")
        for name, (theirs, ours) in pairs.items()
        if theirs != ours
    ]


def main(mesa: str, spirv: str, run: str) -> int:
    stems = sorted(path.with_suffix("") for path in Path(run).glob("*.bin"))
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda stem: differences(mesa, Path(spirv), stem), stems))
    for stem, faults in zip(stems, found):
        for fault in faults:
            print(f"{stem.name}: {fault}")
    print(f"Turnip loads {found.count([])} of {len(stems)} overrides as they were verified")
    return int(not stems or any(found))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 4 else __doc__)
