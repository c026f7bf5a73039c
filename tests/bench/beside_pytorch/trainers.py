"""Weft and PyTorch, each taking turns at one plan."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parents[3] / "build"

# By default glibc unmaps each large tensor that is freed, and the next step faults it in again.
KEEPING_MALLOC = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**32)}


@dataclass
class Turn:
    losses: list
    seconds: list
    peak_rss_bytes: int  # of the largest rank
    idle_rss_bytes: int = 0  # before it has a model


def weft_turn(plan_file):
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        command = [BUILD / "bin/weft", "run", plan_file, "--out", run]
        environment = os.environ | {"XDG_STATE_HOME": scratch}
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        steps = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
        ranks = json.loads((run / "summary.json").read_text())["ranks"]
    return Turn(
        losses=[step["loss"] for step in steps],
        seconds=[step["seconds"] for step in steps],
        peak_rss_bytes=max(rank["peak_rss_bytes"] for rank in ranks),
    )


class PyTorchRanks:
    """They sleep between turns."""

    def __init__(self, plan_file, method, ranks, keeps_memory):
        allocator = KEEPING_MALLOC if keeps_memory else {}
        script = Path(__file__).with_name("pytorch_rank.py")
        store = plan_file.with_suffix(".store")
        self.ranks = [
            subprocess.Popen(
                [sys.executable, script, plan_file, method, str(rank), str(ranks), store],
                env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"} | allocator,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            for rank in range(ranks)
        ]

    def turn(self):
        for rank in self.ranks:
            print(file=rank.stdin, flush=True)
        answers = [json.loads(rank.stdout.readline()) for rank in self.ranks]
        steps = list(zip(*(answer["steps"] for answer in answers), strict=True))
        return Turn(
            losses=[sum(part["loss"] for part in step) for step in steps],
            seconds=[max(part["seconds"] for part in step) for step in steps],
            peak_rss_bytes=max(answer["peak_rss_bytes"] for answer in answers),
            idle_rss_bytes=answers[0]["idle_rss_bytes"],
        )

    def close(self):
        for rank in self.ranks:
            rank.kill()
            rank.communicate()
