"""What an earlier release wrote still opens, and gives what that release gave.

Each checkpoint is of step 2. The file of metrics beside it is how its own run went on.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

WEFT = sys.argv.pop()
FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
CHECKPOINTS = FIXTURES / "checkpoints-v1"
DATA = {"text.txt": FIXTURES / "checkpoint-v1.txt", "pairs.jsonl": CHECKPOINTS / "pairs.jsonl"}


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


class ReleasedFormatsTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def weft(self, *arguments):
        homes = {"XDG_CONFIG_HOME": str(self.folder), "XDG_STATE_HOME": str(self.folder)}
        result = subprocess.run(
            [WEFT, *arguments],
            cwd=self.folder,
            env=os.environ | homes,
            capture_output=True,
            text=True,
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def check_resumes(self, name, tolerance=1e-5):
        plan = json.loads((CHECKPOINTS / name / "plan.json").read_text())
        if path := plan["data"].get("path"):
            plan["data"]["path"] = str(DATA[Path(path).name])
        (self.folder / "plan.json").write_text(json.dumps(plan))
        self.weft("run", "plan.json", "--out", "run", "--resume", CHECKPOINTS / name)
        ours = lines_of(self.folder / "run/metrics.jsonl")
        for step, released in zip(ours, lines_of(CHECKPOINTS / f"{name}.jsonl"), strict=True):
            self.assertEqual(step["step"], released["step"])
            self.assertEqual(step["loss_scale"], released["loss_scale"])
            self.assertAlmostEqual(step["loss"], released["loss"], delta=tolerance)

    def test_an_adapter_on_a_coded_base(self):
        self.check_resumes("qlora")

    def test_eight_bit_moments_of_pruned_experts(self):
        self.check_resumes("adamw8bit-pruned")

    def test_a_loss_scale_inside_its_window(self):
        self.check_resumes("fp16", tolerance=2**-10)  # The spacing of fp16 above 1.

    def test_stashed_weights_and_momentum(self):
        self.check_resumes("pipedream")

    def test_the_fingerprint_of_a_reference(self):
        self.check_resumes("dpo")

    def test_a_resumed_run_of_preferences(self):
        ours = csv.DictReader(
            self.weft("export", FIXTURES / "run-resumed-v1", "--to", "csv").splitlines()
        )
        released = csv.DictReader((FIXTURES / "run-resumed-v1.csv").read_text().splitlines())
        for row, expected in zip(ours, released, strict=True):
            self.assertEqual({key: row[key] for key in expected}, expected)

    def test_saved_targets(self):
        (self.folder / "weft").mkdir()
        saved = shutil.copy(FIXTURES / "targets-v1.json", self.folder / "weft/targets.json")
        listed = json.loads(self.weft("target", "list", "--json"))["targets"]
        by_name = {target["name"]: target for target in listed}
        for target in json.loads(Path(saved).read_text())["targets"]:
            self.assertEqual({key: by_name[target["name"]][key] for key in target}, target)


unittest.main()
