"""Published, measured training runs, and what Weft predicts for them.

docs/simulator.md names their sources. A column with a dot is a key of the plan.
"""

import csv
import json
import statistics
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Run:
    name: str
    source: str
    step_seconds: float
    allocated_bytes: float | None
    plan: Json


def parse_cell(text: str) -> int | bool | str:
    return json.loads(text) if text.isdigit() or text in ("true", "false") else text


def parse_run(row: dict[str, str]) -> Run:
    plan: Json = {"weft": 1, "stack": row["stack"]}
    for column, text in row.items():
        section, dot, key = column.partition(".")
        if dot and text:
            plan.setdefault(section, {})[key] = parse_cell(text)
    allocated = float(row["allocated_gib"]) * 2**30 if row["allocated_gib"] else None
    return Run(row["id"], row["source"], float(row["step_seconds"]), allocated, plan)


def read_runs() -> list[Run]:
    with Path(__file__).with_name("published_runs.csv").open(newline="") as table:
        return [parse_run(row) for row in csv.DictReader(table)]


def simulate(weft: Path, plan: Json, device: Json | None = None) -> Json:
    """With `device`, on that one in place of the catalogue's."""
    with tempfile.TemporaryDirectory() as folder:
        if device:
            Path(folder, "device.json").write_text(json.dumps(device))
            cluster = plan["cluster"] | {"device": None, "device_file": "device.json"}
            plan = plan | {"cluster": cluster}
        file = Path(folder, "plan.json")
        file.write_text(json.dumps(plan))
        done = subprocess.run([weft, "simulate", file, "--json"], capture_output=True, check=True)
        return json.loads(done.stdout)


def errors_by_source(runs: list[Run], seconds: list[float]) -> dict[str, float]:
    errors = defaultdict(list)
    for run, predicted in zip(runs, seconds, strict=True):
        errors[run.source].append(abs(predicted / run.step_seconds - 1))
    return {source: statistics.fmean(shares) for source, shares in errors.items()}
