#!/usr/bin/env python3
"""Prints how much data-parallel traffic overlap hides, on a slow link between two ranks.

Each rank has a network namespace of its own, which this makes and removes, so it needs root and
iproute2. A step is timed on the open link, and on the slow one with and without overlap. The link
is fast enough that compute could cover all of the traffic. The fastest step of several
interleaved turns counts.
"""

import contextlib
import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

RANK = Path(__file__).resolve().parents[2] / "build/bin/weft-rank"
HOSTS = {f"10.77.0.{index}": f"weft-{os.getpid()}-{index}" for index in (1, 2)}
MEGABITS = 200
TURNS = 3
TIME_LIMIT = ["timeout", "60"]
PLAN = {
    "weft": 1,
    "model": {"family": "llama", "layers": 16, "hidden": 128, "heads": 4, "ffn_hidden": 384},
    "cluster": {"threads_per_rank": 1},
    "mesh": {"dp": 2},
    "training": {
        "seq_len": 256,
        "global_batch": 24,
        "micro_batch": 12,
        "steps": 3,
        "keep_checkpoints": 0,
    },
    "data": {"path": str(Path(__file__).resolve())},
}


def run(command):
    subprocess.run(command.split(), check=True)


@contextlib.contextmanager
def two_hosts():
    with contextlib.ExitStack() as made:
        for space in HOSTS.values():
            run(f"ip netns add {space}")
            made.callback(run, f"ip netns del {space}")
        run("ip link add v0 netns {} type veth peer name v0 netns {}".format(*HOSTS.values()))
        for address, space in HOSTS.items():
            run(f"ip -n {space} addr add {address}/24 dev v0")
            run(f"ip -n {space} link set v0 up")
            run(f"ip -n {space} link set lo up")
        yield


def limit_link(megabits):
    for space in HOSTS.values():
        queue = f"tbf rate {megabits}mbit burst 256kb latency 100ms" if megabits else "pfifo"
        run(f"tc -n {space} qdisc replace dev v0 root {queue}")


def step_seconds(megabits, **sharding):
    limit_link(megabits)
    first, second = HOSTS.values()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "plan.json").write_text(json.dumps(PLAN | {"sharding": sharding}))
        # It stands in for ssh. Open MPI tells hosts apart by their names.
        agent = folder / "enter"
        enter = f"ip netns exec {shlex.quote(second)} unshare --uts"
        agent.write_text(f'#!/bin/sh\nshift\nexec {enter} sh -c "hostname second; $*"\n')
        agent.chmod(0o700)
        settings = {
            "plm_rsh_agent": agent,
            "pml": "ob1",
            "btl": "self,tcp",
            "mpi_yield_when_idle": 1,
        }
        command = [
            "ip",
            "netns",
            "exec",
            first,
            "mpirun",
            "--allow-run-as-root",
            "--bind-to",
            "none",
        ]
        for key, value in settings.items():
            command += ["--mca", key, str(value)]
        command += ["--host", ",".join(HOSTS), str(RANK), name]
        subprocess.run([*TIME_LIMIT, *command], check=True)
        lines = (folder / "metrics.jsonl").read_text().splitlines()
        return [json.loads(line)["seconds"] for line in lines[1:]]


with two_hosts():
    for zero in range(4):
        cases = [(None, True), (MEGABITS, False), (MEGABITS, True)]
        times = [[] for _ in cases]
        for _ in range(TURNS):
            for seconds, (megabits, overlap) in zip(times, cases, strict=True):
                seconds += step_seconds(megabits, zero=zero, overlap=overlap)
        free, exposed, overlapped = map(min, times)
        print(
            f"ZeRO-{zero}: open link {free:.3f} s, exposed {exposed:.3f} s, overlapped "
            f"{overlapped:.3f} s; hidden {(exposed - overlapped) / (exposed - free):.0%}",
            flush=True,
        )
