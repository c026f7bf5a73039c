"""Runs clang-tidy on every source file, tests included, that has not already passed as it is.

A pass is remembered under a hash of all that it depended on: the tool, its settings, the compiler
flags, and the text of the file and of every header that the build saw it include.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PASSES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "weft", "tidy")


@dataclass(frozen=True)
class Unit:
    source: Path
    command: str
    inputs: list[Path]


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def inputs_by_object() -> dict[str, list[Path]]:
    inputs = {}
    for record in output_of("ninja", "-C", str(BUILD), "-t", "deps").strip().split("\n\n"):
        heading, *files = record.splitlines()
        inputs[heading.partition(": #deps")[0]] = [BUILD / file.strip() for file in files]
    return inputs


def read_units() -> list[Unit]:
    inputs = inputs_by_object()
    units = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if BUILD not in source.parents:
            object_file = entry["command"].partition(" -o ")[2].split()[0]
            units.append(Unit(source, entry["command"], inputs[object_file]))
    return units


def without_root(text: str) -> bytes:
    """The same in every checkout."""
    return text.replace(str(ROOT), "").encode()


@functools.cache
def digest_of(file: Path) -> bytes:
    return hashlib.sha256(without_root(file.read_text(errors="replace"))).digest()


def pass_file(unit: Unit, tool_version: str) -> Path:
    settings = [folder / ".clang-tidy" for folder in unit.source.parents]
    key = hashlib.sha256(without_root(tool_version + unit.command))
    for file in [*filter(Path.exists, settings), *unit.inputs]:
        key.update(digest_of(file))
    return PASSES / key.hexdigest()


def passes(unit: Unit, remembered_as: Path) -> bool:
    command = [TIDY, "-p", str(BUILD), "--quiet", "--extra-arg=-Wno-unknown-warning-option"]
    result = subprocess.run([*command, str(unit.source)], capture_output=True, text=True)
    if result.returncode == 0:
        remembered_as.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    PASSES.mkdir(parents=True, exist_ok=True)
    version = output_of(TIDY, "--version")
    units = [(unit, pass_file(unit, version)) for unit in read_units()]
    unchecked = [(unit, file) for unit, file in units if not file.exists()]
    print(f"clang-tidy: checking {len(unchecked)} of {len(units)} files", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(lambda pair: passes(*pair), unchecked)).count(False)
    print(f"clang-tidy: {failures} files with findings")
    return int(failures > 0 or not units)


if __name__ == "__main__":
    sys.exit(main())
