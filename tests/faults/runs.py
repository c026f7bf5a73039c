"""Runs of the real weft, with faults planted in their ranks."""

import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

PATIENCE_SECONDS = 60
ENDLESS = 10**9


def tiny_plan(steps, mesh=None, **sections):
    plan = {
        "weft": 1,
        "model": {"family": "gpt2", "layers": 4, "hidden": 128, "heads": 4},
        "cluster": {"threads_per_rank": 1},
        "mesh": {"pp": 2, "dp": 2} if mesh is None else mesh,
        "training": {"seq_len": 32, "global_batch": 8, "micro_batch": 2, "steps": steps},
    }
    return plan | {name: plan.get(name, {}) | keys for name, keys in sections.items()}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("waited in vain")
        time.sleep(0.03)


def living_processes():
    """An orphan that has ended may wait for ever to be reaped, where nothing acts as init."""
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if "(zombie)" not in (folder / "status").read_text():
                yield int(folder.name), (folder / "environ").read_bytes().split(b"\0")
        except OSError:
            continue


def json_lines(path):
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


class Run:
    def __init__(self, folder, plan, flags, environment, prefix):
        self.folder = folder
        self.plan_file = folder.parent.parent / f"{folder.name}.json"
        self.plan_file.write_text(json.dumps(plan))
        self.errors_file = self.plan_file.with_suffix(".txt")
        # Every process of the run inherits this, on whichever host.
        self.mark = f"WEFT_TEST_RUN={folder}"
        command = [os.environ["WEFT"], "run", self.plan_file, "--out", folder, *flags]
        with self.errors_file.open("w") as errors:
            self.process = subprocess.Popen(
                [*prefix, "env", self.mark, *command],
                env=os.environ | environment,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )

    def events(self, kind):
        return [each for each in json_lines(self.folder / "events.jsonl") if each["event"] == kind]

    def losses(self):
        return [(each["step"], each["loss"]) for each in json_lines(self.folder / "metrics.jsonl")]

    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    def errors(self):
        return self.errors_file.read_text()

    def processes(self):
        return [pid for pid, environment in living_processes() if self.mark.encode() in environment]

    def under_way(self):
        def has_begun():
            assert self.process.poll() is None, self.errors()
            steps = self.events("step")
            return (
                steps[2:] and len(self.events("rank_ready")) >= self.events("started")[0]["ranks"]
            )

        wait_until(has_begun)
        return self

    def pid_of(self, rank):
        return [each["pid"] for each in self.events("rank_ready") if each["rank"] == rank][-1]

    def guard_of(self, rank):
        return int(Path(f"/proc/{self.pid_of(rank)}/stat").read_text().split(") ")[1].split()[1])

    def end(self):
        for pid in self.processes():
            os.kill(pid, signal.SIGKILL)
        self.process.wait()


class RunTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        self.runs = self.scratch / "runs"
        self.runs.mkdir()
        self.started = 0

    def start(self, plan, *flags, fault=None, environment=None, prefix=()):
        planted = {"LD_PRELOAD": os.environ["WEFT_FAULT_PROBE"], "PROBE_FAULT": fault}
        self.started += 1
        variables = (planted if fault else {}) | (environment or {})
        run = Run(self.runs / f"run-{self.started}", plan, flags, variables, prefix)
        self.addCleanup(run.end)
        return run

    def finish(self, run, status):
        """Waits for the run to end so, and to leave no process."""
        code = run.process.wait(PATIENCE_SECONDS)
        self.assertEqual(code, 1 if status == "failed" else 0, run.errors())
        self.assertEqual(run.summary()["status"], status, run.errors())
        wait_until(lambda: not run.processes())
        return run

    def failure_of(self, run, kind):
        (event,) = self.finish(run, "failed").events(kind)
        self.assertEqual(run.summary()["failure"], event)
        return event
