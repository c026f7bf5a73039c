"""A rank that dies, hangs or lacks memory is named, and a run can go on after it."""

import os
import signal
import socket
import unittest

from runs import ENDLESS, RunTest, tiny_plan

QUICK_WATCHDOG = ("--hang-timeout", "2")


def awaited_by(hang, rank):
    return {other for wait in hang["ranks"][rank]["waits"] for other in wait["ranks"]}


class StartTest(RunTest):
    def test_a_run_does_without_the_folder_that_other_mpiruns_remove(self):
        temporary = self.scratch / "temporary"
        temporary.mkdir()
        # A file in its place fails every time, where the race would fail once in thousands.
        shared = temporary / f"ompi.{socket.gethostname().split('.')[0]}.{os.geteuid()}"
        shared.touch()
        run = self.start(tiny_plan(1, {"dp": 2}), environment={"TMPDIR": str(temporary)})
        self.finish(run, "finished")
        self.assertEqual(list(temporary.iterdir()), [shared])


class DeathTest(RunTest):
    def test_a_rank_that_exits_is_named_and_earlier_steps_are_kept(self):
        run = self.start(tiny_plan(9, training={"checkpoint_every": 2}), fault="exit:2:3")
        death = self.failure_of(run, "rank_died")
        self.assertEqual((death["rank"], death["exit_status"], death["step"]), (2, 3, 3))
        self.assertRegex(death["instruction"], r"qkv.*forward, layer 2, microbatch 0")
        self.assertIn(f"rank 2 on {socket.gethostname()} exited with status 3", run.errors())
        self.assertEqual([step for step, _ in run.losses()], [1, 2])

    def test_rank_0_is_named_when_it_is_killed(self):
        run = self.start(tiny_plan(ENDLESS)).under_way()
        os.kill(run.pid_of(0), signal.SIGKILL)
        death = self.failure_of(run, "rank_died")
        self.assertEqual((death["rank"], death["signal"], death["out_of_memory"]), (0, 9, False))
        self.assertIn(f"(SIGKILL) in step {death['step']}, at {death['instruction']}", run.errors())

    def test_an_arena_that_does_not_fit_gives_planned_against_available(self):
        plan = tiny_plan(1, {"pp": 2}, model={"hidden": 1024})
        run = self.start(plan, "--restarts", "1", fault="no-memory:1")
        death = self.failure_of(run, "rank_died")
        self.assertEqual((death["rank"], death["out_of_memory"]), (1, True))
        self.assertTrue(0 < death["available_bytes"] <= 64 << 20 < death["planned_bytes"])
        self.assertRegex(run.errors(), r"it planned [\d.]+ MiB, and [\d.]+ MiB was available")
        self.assertEqual(run.events("restarted"), [])

    def test_the_oom_killer_is_told_from_another_kill(self):
        counters = self.scratch / "vmstat"
        counters.write_text("oom_kill 4\n")
        plan = tiny_plan(ENDLESS, {"pp": 2})
        run = self.start(plan, fault="none:0", environment={"PROBE_VMSTAT": counters}).under_way()
        counters.write_text("oom_kill 5\n")
        os.kill(run.pid_of(1), signal.SIGKILL)
        death = self.failure_of(run, "rank_died")
        (ready,) = [each for each in run.events("rank_ready") if each["rank"] == 1]
        self.assertEqual(death["planned_bytes"], ready["planned_bytes"])
        self.assertIn("The kernel's OOM killer ended it", run.errors())


class HangTest(RunTest):
    def test_a_rank_that_stalls_is_named_and_not_those_ahead(self):
        plan = tiny_plan(9, cluster={"timeout_seconds": 2})
        run = self.start(plan, fault="stall:2:3")
        hang = self.failure_of(run, "hang")
        self.assertEqual((hang["laggards"], hang["seconds"]), ([2], 2))
        self.assertEqual(
            [each["state"] for each in hang["ranks"]], ["waiting", "waiting", "stuck", "waiting"]
        )
        self.assertRegex(run.errors(), r"held up by rank 2 on .*, stuck in step 3, at .*qkv")
        self.assertIn(2, awaited_by(hang, 0))
        self.assertIn(("dp", [2]), [(w["group"], w["ranks"]) for w in hang["ranks"][3]["waits"]])
        self.assertEqual([step for step, _ in run.losses()], [1, 2])

    def test_a_rank_that_never_enters_its_collective_is_named(self):
        run = self.start(tiny_plan(9, {"dp": 4}), *QUICK_WATCHDOG, fault="mute:1:2")
        hang = self.failure_of(run, "hang")
        self.assertEqual(hang["laggards"], [1])
        self.assertEqual([awaited_by(hang, rank) for rank in (0, 2, 3)], [{1}] * 3)

    def test_a_stopped_rank_0_is_named(self):
        run = self.start(tiny_plan(ENDLESS), *QUICK_WATCHDOG).under_way()
        os.kill(run.pid_of(0), signal.SIGSTOP)
        hang = self.failure_of(run, "hang")
        self.assertEqual((hang["laggards"], hang["ranks"][0]["state"]), ([0], "stopped"))

    def test_a_rank_that_is_stopped_with_its_guard_is_named(self):
        run = self.start(tiny_plan(ENDLESS), *QUICK_WATCHDOG).under_way()
        for pid in (run.guard_of(3), run.pid_of(3)):
            os.kill(pid, signal.SIGSTOP)
        hang = self.failure_of(run, "hang")
        self.assertEqual((hang["laggards"], hang["ranks"][3]["state"]), ([3], "silent"))

    def test_a_slow_start_or_disk_is_no_hang(self):
        plan = tiny_plan(2, {"pp": 2})
        faults = ("slow-start:1", "slow-disk:0")
        for run in [self.start(plan, *QUICK_WATCHDOG, fault=fault) for fault in faults]:
            self.finish(run, "finished")


class RestartTest(RunTest):
    def test_a_restarted_run_has_each_step_once_and_the_same_losses(self):
        plan = tiny_plan(8, training={"checkpoint_every": 3})
        unbroken = self.finish(self.start(plan), "finished")
        # The first is a hang so that its steps 4 and 5 are sure to have reached the log.
        for fault, restart_step in (("stall:2:6", 3), ("exit:0:2", 0)):
            once = {"PROBE_ONCE": self.scratch / fault}
            flags = ("--restarts", "1", *QUICK_WATCHDOG)
            run = self.finish(self.start(plan, *flags, fault=fault, environment=once), "finished")
            self.assertEqual(run.losses(), unbroken.losses())
            self.assertEqual([each["step"] for each in run.events("restarted")], [restart_step])
            self.assertEqual(run.summary()["restarts"], 1)
            self.assertNotIn("failure", run.summary())
            elapsed = [each["elapsed_seconds"] for each in run.events("step")]
            self.assertEqual(elapsed, sorted(elapsed))

    def test_restarts_run_out(self):
        run = self.start(tiny_plan(8, {}), "--restarts", "2", fault="exit:0:1")
        self.finish(run, "failed")
        self.assertEqual((len(run.events("restarted")), len(run.events("rank_died"))), (2, 3))

    def test_a_schedulers_warning_saves_a_checkpoint(self):
        def terminate_all(run):
            for pid in run.processes():
                os.kill(pid, signal.SIGTERM)

        for warn in (terminate_all, lambda run: run.process.send_signal(signal.SIGUSR1)):
            run = self.start(tiny_plan(ENDLESS, {"pp": 2}), "--restarts", "1").under_way()
            warn(run)
            summary = self.finish(run, "stopped").summary()
            self.assertEqual(summary["checkpoint"], f"checkpoints/step-{summary['steps']:08}")


if __name__ == "__main__":
    unittest.main()
