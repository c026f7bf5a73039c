"""Runs clang-tidy on every source file, tests included, that has not already passed as it is.

A pass is remembered under a hash of all that it depended on: the tool, its settings, the compiler
flags, and the text of the file and of every header that the build saw it include.

Most of clang-tidy's time goes to parsing headers, so the files of a target, or the test programs
of a folder, are checked as one translation unit. Only if that fails, over a finding or a clash of
private names, are they checked one by one.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PASSES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "weft", "tidy")


@dataclass(frozen=True)
class Unit:
    source: Path
    flags: str
    inputs: list[Path]


@functools.cache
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
        # A kernel is checked as it is compiled for the emulator, and not as nvcc sees it.
        is_for_nvcc = Path(shlex.split(entry["command"])[0]).name == "nvcc"
        is_generated = BUILD in source.parents and source.parent.name != "Unity"
        if not is_generated and not is_for_nvcc:
            flags, _, files = entry["command"].partition(" -o ")
            # Clang cannot read GCC's precompiled header.
            flags = re.sub(r" -include \S+cmake_pch\.hxx", "", flags)
            units.append(Unit(source, flags, inputs[files.split()[0]]))
    return units


def without_root(text: str) -> bytes:
    """The same in every checkout."""
    return text.replace(str(ROOT), "").encode()


@functools.cache
def digest_of(file: Path) -> bytes:
    return hashlib.sha256(without_root(file.read_text(errors="replace"))).digest()


def pass_file(unit: Unit) -> Path:
    settings = [folder / ".clang-tidy" for folder in unit.source.parents]
    key = hashlib.sha256(without_root(output_of(TIDY, "--version") + unit.flags))
    for file in [*filter(Path.exists, settings), *unit.inputs]:
        key.update(digest_of(file))
    return PASSES / key.hexdigest()


def run_tidy(source: Path, units: list[Unit]) -> subprocess.CompletedProcess[str]:
    flags = [flag for unit in units for flag in shlex.split(unit.flags)[1:]]
    # Compiler warnings are GCC's to give: the flags are its own.
    flags.append("-w")
    if any("HWY_" in flag for flag in flags):
        # Or Highway has a kernel parsed again for each instruction set.
        flags += ["-DHWY_COMPILE_ONLY_STATIC", "-march=native"]
    command = [TIDY, "--quiet", str(source), "--", *flags]
    return subprocess.run(command, cwd=BUILD, capture_output=True, text=True)


def is_program(unit: Unit) -> bool:
    is_in_tests = ROOT / "tests" in unit.source.parents
    return is_in_tests and unit.source.name.endswith(("_test.cpp", "_bench.cpp"))


def united(units: list[Unit]) -> str:
    """Each program has a `main`, so it goes in a namespace of its own, after the headers of all."""
    headers, bodies = [], []
    for number, unit in enumerate(units):
        body = f'#include "{unit.source}" // NOLINT'
        if is_program(unit):
            lines = unit.source.read_text().splitlines()
            headers += [line for line in lines if re.match(r"#include .*(\.h\"|>)$", line)]
            body = f"namespace program{number} {{\n{body}\n}}"
        bodies.append(body)
    return "\n".join([*headers, *bodies, ""])


def pass_together(units: list[Unit]) -> bool:
    if len(units) == 1:
        return False
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=BUILD) as whole:
        whole.write(united(units))
        whole.flush()
        return run_tidy(Path(whole.name), units).returncode == 0


def count_failures(units: list[Unit]) -> int:
    failures = 0
    all_pass = pass_together(units)
    for unit in units:
        if all_pass or (result := run_tidy(unit.source, [unit])).returncode == 0:
            pass_file(unit).touch()
        else:
            print(result.stdout or result.stderr, flush=True)
            failures += 1
    if len(units) > 1 and not all_pass and failures == 0:
        print(f"clang-tidy: slow, as private names clash in {units[0].source.parent}", flush=True)
    return failures


def main() -> int:
    PASSES.mkdir(parents=True, exist_ok=True)
    units = read_units()
    batches = defaultdict(list)
    for unit in units:
        if not pass_file(unit).exists():
            batches[unit.source.parent, "" if is_program(unit) else unit.flags].append(unit)
    unchecked = sum(map(len, batches.values()))
    print(f"clang-tidy: checking {unchecked} of {len(units)} files", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = sum(pool.map(count_failures, batches.values()))
    print(f"clang-tidy: {failures} files with findings")
    return int(failures > 0 or not units)


if __name__ == "__main__":
    sys.exit(main())
