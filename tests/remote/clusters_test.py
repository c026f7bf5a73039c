"""Sends runs to real sshd servers and a real Slurm, and compares them with runs here."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import unittest
from pathlib import Path

import hosts
from hosts import HOME, SHARED, wait_until
from support import AWKWARD, WEFT, WeftTest, lines_of, losses_of, plan_of

CLUSTER = hosts.enter()
ENDLESS = 1_000_000
MPI_FLAGS = [f"--env={setting}" for setting in hosts.MPI_SETTINGS]
# A run that goes on beside the test then sleeps through most of each step. Otherwise it takes every
# core from the test, and leaves thousands of steps to be run again for comparison.
SLOWLY = [
    f"--env=LD_PRELOAD={os.environ['WEFT_FAULT_PROBE']}",
    "--env=PROBE_FAULT=slow:0",
    "--env=PROBE_DELAY=300",
]


def processes_named(*names):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "exe").readlink().name in names:
                found.append(process)
        except OSError:
            pass
    return found


def parent_of(process):
    return int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])


def byte_tokenizer():
    """A tokenizer.json with a token for each byte, spelled as in GPT-2's."""
    shown = [*range(33, 127), *range(161, 173), *range(174, 256)]
    letters = [*map(chr, shown), *map(chr, range(256, 512 - len(shown)))]
    return {
        "model": {
            "type": "BPE",
            "vocab": dict(zip(letters, range(256), strict=True)),
            "merges": [],
        },
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False},
        "decoder": {"type": "ByteLevel"},
    }


def events_of(run, kind):
    return [event for event in lines_of(run / "events.jsonl") if event["event"] == kind]


def ready_ranks(run):
    """A rank's word that it is ready may be logged after rank 0's first steps."""
    count = events_of(run, "started")[0]["ranks"]
    wait_until(lambda: len(events_of(run, "rank_ready")) >= count, "every rank to be ready")
    return events_of(run, "rank_ready")


class ClusterTest(WeftTest):
    def setUp(self):
        self.folder = HOME / self.id().rsplit(".", 1)[1]
        self.folder.mkdir()

    def tearDown(self):
        names = "weft-rank", "orted", "orterun", "mpirun.openmpi", "srun", "weft"
        try:
            wait_until(lambda: not processes_named(*names), "every process of the run to end", 20)
        finally:
            # Only the test's own are visible here.
            for process in processes_named(*names):
                os.kill(int(process.name), signal.SIGKILL)

    def add_target(self, name, *flags):
        self.weft("target", "add", "--replace", *flags, "--", name)

    def add_lab(self, name="lab", *flags, hosts="node1:1,tester@node2:1"):
        self.add_target(name, f"--hosts={hosts}", f"--folder={AWKWARD}", *MPI_FLAGS, *flags)

    def local_losses(self, plan, steps):
        plan = {**plan, "training": {**plan["training"], "steps": steps}}
        self.weft("run", self.write_plan(plan, "local.json"), "--out", "local")
        return losses_of(self.folder / "local")

    def on_head(self, mirror, folder=AWKWARD):
        name = json.loads((mirror / "remote.json").read_text())["run"]
        return CLUSTER.home_of("node1") / folder / "runs" / name

    def start(self, *arguments):
        log = self.enterContext(open(self.folder / "said", "w"))
        process = subprocess.Popen([WEFT, *arguments], cwd=self.folder, stdout=log, stderr=log)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def await_words(self, words):
        wait_until(lambda: words in (self.folder / "said").read_text(), words)

    def await_more_steps(self, run):
        before = len(losses_of(run))
        wait_until(lambda: len(losses_of(run)) > before + 2, f"steps in {run}")


class SshTest(ClusterTest):
    def test_trains_as_here_on_hosts_that_share_no_disk_and_copies_once(self):
        self.weft("run", self.write_plan(plan_of(steps=1)), "--out", "seed")
        self.weft("export", "seed", "--to", "hugging-face", "--out", f"./{AWKWARD} model")
        text = self.folder / f"{AWKWARD}\\n.txt"
        text.write_text(" ".join(str(number**2) for number in range(3000)))
        plan = plan_of(4, mesh={"pp": 2, "dp": 2}, data={"path": text.name, "tokenizer": "t.json"})
        (self.folder / "t.json").write_text(json.dumps(byte_tokenizer()))
        plan["model"] = {"from": f"./{AWKWARD} model"}
        setup = f"--setup=echo $HOSTNAME >>{SHARED}/set-up"
        self.add_lab(AWKWARD, setup, hosts="node1:2,tester@node2:2")
        launch = "run", self.write_plan(plan), f"--target={AWKWARD}"

        said = self.weft(*launch, f"--out={AWKWARD}").stderr
        run = self.folder / AWKWARD
        self.assertEqual(losses_of(run), self.local_losses(plan, 6))
        places = {event["rank"]: event["host"] for event in events_of(run, "rank_ready")}
        self.assertEqual(places, {0: "node1", 1: "node1", 2: "node2", 3: "node2"})
        self.assertIn("copying the model to tester@node2", said)
        self.assertEqual(set((SHARED / "set-up").read_text().split()), {"node1", "node2"})
        self.assertFalse((CLUSTER.home_of("node2") / AWKWARD / "runs").exists())
        self.assertIn("nothing to copy", self.weft(*launch, "--dry-run").stderr)
        (copy,) = (CLUSTER.home_of("node2") / AWKWARD).glob("store/*/t.json")
        copy.unlink()
        self.weft(*launch, "--out=again")
        self.assertTrue(copy.exists())
        text.write_text(text.read_text() + "!")
        self.assertIn("KiB to copy", self.weft(*launch, "--dry-run").stderr)

        fetched = self.answer("fetch", run)["checkpoints"]
        self.assertEqual(fetched, [str(run / "checkpoints/step-00000006")])
        next(Path(fetched[0]).glob("*.safetensors")).write_text("cut short")
        self.weft("fetch", run)
        self.weft("export", run, "--to", "hugging-face", "--out", "there")
        self.weft("export", "local", "--to", "hugging-face", "--out", "here")
        for name in ("model.safetensors", "tokenizer.json"):
            here, there = (self.folder / place / name for place in ("here", "there"))
            self.assertEqual(here.read_bytes(), there.read_bytes(), name)

    def test_outlives_its_follower_and_a_cut_link_and_then_stops_and_resumes(self):
        self.add_lab("lab", f"--env=NOTE={AWKWARD}", *SLOWLY)
        plan = plan_of(steps=ENDLESS)
        run = self.folder / "first"
        launcher = self.start("run", self.write_plan(plan), "--target=lab", "--out=first")
        self.await_more_steps(run)
        ranks = [Path(f"/proc/{event['pid']}") for event in ready_ranks(run)]
        self.assertEqual(len(ranks), 2)
        for rank in ranks:
            self.assertIn(f"NOTE={AWKWARD}", (rank / "environ").read_text().split("\0"))
            self.assertIn(f"{AWKWARD}/store/", str((rank / "exe").readlink()))
        launcher.kill()
        head = self.on_head(run)
        self.await_more_steps(head)
        self.assertEqual(self.listed(run, "--offline")["state"], "running")

        follower = self.start("follow", "first")
        self.await_more_steps(run)
        hosts.shell("ip link set uplink down")
        try:
            self.await_words("lab has stopped answering")
            self.await_more_steps(head)
            # As when a laptop wakes: the connection is gone, and no new one can be made yet.
            for socket in filter(
                Path.is_socket, Path(os.environ["XDG_RUNTIME_DIR"]).glob("weft/*")
            ):
                hosts.shell(f"ssh -oControlPath={socket} -O exit node1 2>&1 || true")
            self.assertIn("cannot reach node1", self.weft("stop", "first", status=1).stderr)
        finally:
            hosts.shell("ip link set uplink up")
        self.await_words("connected again")
        self.await_more_steps(run)
        follower.send_signal(signal.SIGINT)
        self.assertEqual(follower.wait(), 0)
        self.assertEqual(self.listed(run)["state"], "running")

        stopped = self.answer("stop", "first")
        self.assertEqual(stopped["status"], "stopped")
        for name in ("events.jsonl", "metrics.jsonl", "summary.json"):
            self.assertEqual((run / name).read_bytes(), (head / name).read_bytes(), name)
        last = stopped["steps"]
        self.assertEqual([event["step"] for event in events_of(run, "step")], [*range(1, last + 1)])

        plan["training"]["steps"] = last + 2
        wider = self.write_plan({**plan, "model": {**plan["model"], "hidden": 128}})
        said = self.refusal("run", wider, "--target=lab", "--resume=first", "--dry-run")
        self.assertIn("model.hidden", said)
        self.weft("run", self.write_plan(plan), "--target=lab", "--resume=first", "--out=second")
        plan["training"]["steps"] = last + 3
        self.weft("run", self.write_plan(plan), "--resume=second", "--out=third")
        shutil.rmtree(self.on_head(self.folder / "second"))
        self.weft("run", self.write_plan(plan), "--target=lab", "--resume=second", "--out=anew")
        self.assertEqual(losses_of(self.folder / "anew"), losses_of(self.folder / "third"))
        plan["training"]["steps"] = last + 4
        self.weft("run", self.write_plan(plan), "--target=lab", "--resume=third", "--out=fourth")
        parts = [losses_of(self.folder / name) for name in ("first", "second", "third", "fourth")]
        self.assertEqual(sum(parts, []), self.local_losses(plan, last + 4))

    def test_restarts_after_a_far_rank_is_killed_and_notices_a_killed_supervisor(self):
        self.add_lab("site", f"--weft={WEFT}")
        plan = plan_of(steps=ENDLESS)
        plan["training"]["checkpoint_every"] = 20
        run = self.folder / "run"
        follower = self.start(
            "run", self.write_plan(plan), "--target=site", "--out=run", "--restarts=1"
        )
        wait_until(lambda: events_of(run, "checkpoint"), "a checkpoint")
        (far,) = [event for event in ready_ranks(run) if event["host"] == "node2"]
        os.kill(far["pid"], signal.SIGKILL)
        wait_until(lambda: len(events_of(run, "rank_ready")) == 4, "the restart")
        self.await_words("on node2")
        self.await_more_steps(run)
        (supervisor,) = [
            process
            for process in processes_named("weft")
            if "supervise" in (process / "cmdline").read_text().split("\0")
        ]
        os.kill(int(supervisor.name), signal.SIGKILL)
        self.assertEqual(follower.wait(), 1)
        self.assertIn("supervisor was killed", self.listed(run)["reason"])
        steps = [step for step, _ in losses_of(run)]
        self.assertEqual(steps, [*range(1, len(steps) + 1)])

    def test_names_a_host_that_has_died(self):
        self.add_lab("site", f"--weft={WEFT}")
        plan = self.write_plan(plan_of(steps=ENDLESS))
        follower = self.start("run", plan, "--target=site", "--out=run")
        self.await_more_steps(self.folder / "run")
        ready = ready_ranks(self.folder / "run")
        (far,) = [event["pid"] for event in ready if event["host"] == "node2"]
        guard = parent_of(far)
        for process in (parent_of(guard), guard, far):
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        self.assertEqual(follower.wait(), 1)
        self.assertIn("node2", self.listed(self.folder / "run")["reason"])

    def test_tells_namesakes_behind_different_jump_hosts_apart(self):
        config = HOME / ".ssh/config"
        self.addCleanup(config.write_text, config.read_text())
        aliases = "".join(
            f"Host site{number}\n HostName localhost\n HostKeyAlias node{number}\n"
            f" ProxyJump {jumps}\n"
            for number, jumps in ((1, "node1"), (2, "node1,node2"))
        )
        config.write_text(aliases + config.read_text())
        for number in (1, 2):
            self.add_target("site", f"--hosts=site{number}", f"--setup=echo $HOSTNAME >{SHARED}/at")
            self.weft("target", "test", "site")
            self.assertEqual((SHARED / "at").read_text().strip(), f"node{number}")

    def test_preflight_says_what_is_lacking_and_leaves_nothing(self):
        # max_slots admits no more ranks than there are slots.
        (self.folder / "hosts").write_text("node1 slots=2 max_slots=20\nnode2 slots=2 max_slots=20")
        self.add_target("four", "--hostfile=hosts", "--folder=untouched", f"--weft={WEFT}")

        def refusal_of(plan, target="four", *flags):
            return self.refusal("run", self.write_plan(plan), "--target", target, *flags)

        self.assertIn("8 needed, 4 available", refusal_of(plan_of(8)))
        self.assertIn("2 needed, 0 available", refusal_of(plan_of(), "four", "--on=gpu"))
        huge = plan_of(4, model={"family": "llama", "layers": 128, "hidden": 32768, "heads": 64})
        self.assertRegex(refusal_of(huge), "needs .*TiB for 2 ranks on node1, which has")
        (CLUSTER.home_of("node1") / "theirs.txt").write_text("only here " * 99)
        theirs = plan_of(4, data={"path": f"{HOME}/theirs.txt"})
        self.assertIn("theirs.txt is not on this machine or node2", refusal_of(theirs))

        hosts.shell("cd; mkdir small; mount -t tmpfs -o size=1m none small", *CLUSTER.on("node2"))
        self.add_target("full", "--hosts=node1:1,node2:1", "--folder=small/weft")
        self.assertRegex(refusal_of(plan_of(), "full"), "node2 has 1.00 MiB free .* for copies")
        (SHARED / "old-weft").write_text("#!/bin/sh\necho 0.0.1\n")
        (SHARED / "old-weft").chmod(0o755)
        self.add_target("old", "--hosts=node1:2,node9", f"--weft={SHARED}/old-weft")
        said = refusal_of(plan_of(), "old")
        self.assertIn('node1 has Weft "0.0.1"', said)
        self.assertIn("node1 cannot run a command on node9", said)
        self.add_target("broken", "--hosts=node1", "--setup=module load nothing")
        self.assertIn("module: command not found", refusal_of(plan_of(), "broken"))
        self.add_target("far", "--hosts=node1,node2", '--setup=test "$HOSTNAME" = node1')
        self.assertIn("on node2: the set-up failed at: test", refusal_of(plan_of(), "far"))
        self.add_target("dashed", "--hosts=node1", "--login=-V")
        self.assertIn("cannot reach -V", refusal_of(plan_of(), "dashed"))
        self.assertFalse((CLUSTER.home_of("node1") / "untouched").exists())
        self.assertFalse((self.folder / "runs").exists())

    def test_asks_for_a_passphrase_once_and_fills_in_a_plan(self):
        askpass = self.folder / "askpass"
        askpass.write_text(f"#!/bin/sh\necho \"$1\" >>{askpass}.log\necho '{hosts.PASSPHRASE}'\n")
        askpass.chmod(0o755)
        self.add_target("locked", "--login=locked", "--hosts=node1:3,node2:4")
        prompting = {"SSH_ASKPASS": askpass, "SSH_ASKPASS_REQUIRE": "force"}
        found = self.answer("target", "test", "locked", **prompting)["hosts"]
        self.assertEqual([host["name"] for host in found], ["node1", "node2"])
        self.assertEqual(found[1]["cores"], len(os.sched_getaffinity(0)))
        self.weft(
            "target", "test", "locked", self.write_plan(plan_of()), "--out=filled.json", **prompting
        )
        cluster = json.loads((self.folder / "filled.json").read_text())["cluster"]
        self.assertEqual((cluster["nodes"], cluster["devices_per_node"]), (2, 3))
        self.assertEqual(len(Path(f"{askpass}.log").read_text().splitlines()), 1)
        self.assertNotIn(hosts.PASSPHRASE, (HOME / ".config/weft/targets.json").read_text())

    def test_refuses_a_host_whose_key_is_unknown(self):
        self.add_target("stranger", "--hosts=10.77.0.2")
        no = {"SSH_ASKPASS": "/bin/false", "SSH_ASKPASS_REQUIRE": "force"}
        said = self.weft("target", "test", "stranger", status=1, **no).stderr
        self.assertIn("Host key verification failed", said)


class SlurmTest(ClusterTest):
    def setUp(self):
        super().setUp()
        CLUSTER.start_slurm()

    def add_slurm(self, name, *flags):
        common = f"--setup={hosts.SLURM_SETUP}", f"--folder={AWKWARD}", f"--account={AWKWARD}"
        self.add_target(name, "--slurm", *common, *flags)

    def test_queues_runs_saves_before_the_time_limit_and_resumes(self):
        self.add_slurm("hpc", "--login=node1", "--partition=debug", "--time=30", *SLOWLY)
        plan = plan_of(steps=ENDLESS)
        launch = "run", self.write_plan(plan), "--target=hpc", "--detach"
        CLUSTER.slurm("scontrol update partition=debug state=down")
        self.weft(*launch, "--out=first", "--save-script=job.sh")
        self.weft(*launch, "--out=withdrawn")
        run = self.folder / "first"
        listed = self.listed(run)
        self.assertEqual(listed["queue"]["state"], "PENDING")
        self.assertRegex(listed["state"], "^queued")
        job = listed["queue"]["job"]
        submitted = CLUSTER.slurm(f"scontrol write batch_script {job} -")
        self.assertEqual(submitted, (self.folder / "job.sh").read_text().strip())
        self.assertIn("--signal=B:USR1@120", submitted)
        settings = CLUSTER.slurm(f"squeue -h -j {job} -o '%P %l %C %a'")
        self.assertEqual(settings.lower(), f"debug 30:00 2 {AWKWARD}".lower())
        self.assertEqual(
            self.answer("stop", "withdrawn")["reason"], "cancelled while it was queued"
        )

        follower = self.start("follow", "first")
        CLUSTER.slurm("scontrol update partition=debug state=up")
        self.await_more_steps(run)
        follower.kill()
        self.assertEqual(self.listed(run)["queue"]["state"], "RUNNING")
        CLUSTER.slurm(f"scancel --batch --signal=USR1 {job}")
        stopped = self.answer("follow", "first")
        self.assertEqual(stopped["status"], "stopped")
        for name in ("events.jsonl", "metrics.jsonl"):
            self.assertEqual((run / name).read_bytes(), (self.on_head(run) / name).read_bytes())

        self.weft(*launch, "--resume=first", "--out=second")
        self.await_more_steps(self.on_head(self.folder / "second"))
        last = self.answer("stop", "second")["steps"]
        both = losses_of(run) + losses_of(self.folder / "second")
        self.assertEqual(both, self.local_losses(plan, last))

    def test_runs_from_the_login_node_itself_on_the_sites_own_mpirun(self):
        there = {"prefix": CLUSTER.on("node1")}
        flags = f"--setup={hosts.SLURM_SETUP}", f"--weft={WEFT}", "--mpirun=mpirun.openmpi"
        self.weft("target", "add", "here", "--slurm", *flags, **there)
        (SHARED / "plan.json").write_text(json.dumps(plan_of()))
        self.weft("run", SHARED / "plan.json", "--target=here", "--out", SHARED / "run", **there)
        self.assertEqual(losses_of(SHARED / "run"), self.local_losses(plan_of(), 6))

    def test_preflight_asks_slurm(self):
        self.add_slurm("hpc", "--login=node1", "--partition=debug")
        plan = plan_of(16)
        plan["training"]["global_batch"] = 16
        said = self.refusal("run", self.write_plan(plan), "--target=hpc")
        self.assertIn("16 needed, 8 available", said)
        self.add_slurm("other", "--login=node1", "--partition=nowhere")
        launch = "run", self.write_plan(plan_of()), "--target=other"
        self.assertIn('no working node in partition "nowhere"', self.refusal(*launch))
        self.add_slurm("other", "--login=node1", "--sbatch=--constraint=absent")
        self.assertIn("Slurm would refuse the job", self.refusal(*launch))


unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
