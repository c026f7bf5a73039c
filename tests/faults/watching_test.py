"""Telemetry's levels and bounds, clocks, stragglers, and the debug checks."""

import json
import os
import re
import signal
import subprocess
import unittest

from runs import ENDLESS, RunTest, tiny_plan, wait_until


def spans_of(timeline, activity):
    """By microbatch, the start and end in nanoseconds."""
    wanted = timeline["activities"].index(activity)
    return {row[6]: row[:2] for row in timeline["spans"] if row[4] == wanted}


class TelemetryTest(RunTest):
    def assert_complete(self, run, steps):
        self.assertEqual([each["step"] for each in run.events("step")], [*range(1, steps + 1)])
        self.assertEqual({each["rank"] for each in run.events("memory")}, {0, 1})

    def test_the_minimal_level_has_loss_and_memory_and_no_timelines(self):
        run = self.start(tiny_plan(5, {"pp": 2}), "--telemetry", "minimal")
        self.assert_complete(self.finish(run, "finished"), 5)
        self.assertEqual(run.events("timeline"), [])

    def test_a_full_log_drops_timelines_and_nothing_else(self):
        batches = {"seq_len": 4, "global_batch": 64, "micro_batch": 1}
        plan = tiny_plan(20, {"pp": 2}, model={"hidden": 32}, training=batches)
        run = self.start(plan, "--telemetry", "full", "--log-limit", "1")
        self.assert_complete(self.finish(run, "finished"), 20)
        steps = [each["step"] for each in run.events("timeline")]
        self.assertEqual(steps.count(20), 2)
        self.assertLess(len(set(steps)), 10)
        self.assertLess((run.folder / "events.jsonl").stat().st_size, 2 << 20)
        self.assertEqual(run.errors().count("takes no more timelines"), 1)

    def test_after_alignment_no_receive_ends_before_its_send_starts(self):
        run = self.finish(self.start(tiny_plan(3, {"pp": 2}), fault="clock:1"), "finished")
        clock = run.events("clock")[0]
        self.assertEqual(clock["rank"], 1)
        self.assertLessEqual(abs(clock["offset_seconds"] - 5), clock["uncertainty_seconds"] + 1e-8)
        timelines = [each["timeline"] for each in run.events("timeline") if each["step"] == 3]
        first, second = sorted(timelines, key=lambda each: each["rank"])
        for sender, receiver, cargo in ((first, second, "activation"), (second, first, "gradient")):
            sends = spans_of(sender, f"send_{cargo}")
            receives = spans_of(receiver, f"receive_{cargo}")
            self.assertEqual(len(sends), 4)
            for microbatch, (start, _) in sends.items():
                self.assertGreater(receives[microbatch][1], start)

    def test_a_slow_stage_is_flagged_and_not_the_one_that_waits(self):
        run = self.start(tiny_plan(ENDLESS, {"pp": 2}), "--telemetry", "full", fault="slow:1")
        wait_until(lambda: run.events("straggler"))
        run.process.send_signal(signal.SIGINT)
        ranks = self.finish(run, "stopped").summary()["ranks"]
        self.assertEqual([rank.get("slowdown", 1) > 1.25 for rank in ranks], [False, True])
        self.assertIn("warning: rank 1 is a straggler", run.errors())


class DebugChecksTest(RunTest):
    def test_sound_runs_pass_with_the_same_losses(self):
        for plan in (
            tiny_plan(3, {"dp": 2, "tp": 2}, sharding={"zero": 1}, training={"precision": "bf16"}),
            tiny_plan(3, {"pp": 2}, pipeline={"schedule": "chimera"}),
        ):
            plain, checked = self.start(plan), self.start(plan, "--debug-checks")
            self.assertEqual(
                self.finish(checked, "finished").losses(), self.finish(plain, "finished").losses()
            )

    def test_a_flipped_bit_is_caught_with_both_ends_named(self):
        run = self.start(tiny_plan(5), "--debug-checks", fault="flip:1:2")
        death = self.failure_of(run, "rank_died")
        self.assertEqual((death["rank"], death["step"]), (3, 2))
        self.assertRegex(death["cause"], r"receive_activation.* damaged on its way: rank 1 sent")

    def test_a_replica_that_differs_is_named_and_not_saved(self):
        plan = tiny_plan(5, {"dp": 4}, training={"checkpoint_every": 1})
        command = [os.environ["WEFT"], "explain", "/dev/stdin"]
        layout = subprocess.check_output(command, input=json.dumps(plan), text=True)
        where = {"PROBE_OFFSET": re.search(r"(\d+) \+\d+ +weights", layout)[1]}
        run = self.start(plan, "--debug-checks", fault="rot:2:3", environment=where)
        self.finish(run, "failed")
        self.assertRegex(
            run.errors(), r"after step 3, \S+ on rank 2 differs from its copy on ranks 0, 1 and 3"
        )
        self.assertEqual(run.summary()["checkpoint"], "checkpoints/step-00000002")


if __name__ == "__main__":
    unittest.main()
