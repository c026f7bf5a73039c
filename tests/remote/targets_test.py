"""Targets, hostfiles and the list of runs. Nothing here leaves this machine."""

import json
import os
import random
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from hosts import wait_until
from support import AWKWARD, WEFT, WeftTest, losses_of, plan_of

# It stands in for ssh, and every host is this machine.
SSH = """#!/bin/sh
while [ "$1" != -- ]; do
  case $1 in -G | -O) exit 0 ;; esac
  shift
done
echo "$2" >>"$HOME/contacted"
exec sh -c "$3"
"""
GPU_TOOL = """#!/bin/sh
if [ "$1" = topo ]; then
  printf '\\tGPU0\\tGPU1\\tCPU Affinity\\nGPU0\\t X \\tNV18\\t0-1\\nGPU1\\tNV18\\t X \\t0-1\\n'
else
  printf '81559, NVIDIA H100 80GB HBM3\\n81559, NVIDIA H100 80GB HBM3\\n'
fi
"""


class TargetsTest(WeftTest):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        (self.folder / "tools").mkdir()
        self.add_tool("ssh", SSH)
        self.add_tool("nvidia-smi", "#!/bin/sh\nexit 9\n")
        self.environment = {
            "PATH": f"{self.folder}/tools:{os.environ['PATH']}",
            "HOME": self.folder,
            "XDG_RUNTIME_DIR": self.folder,
        }
        self.file = self.folder / ".config/weft/targets.json"

    def add_tool(self, name, text):
        (self.folder / "tools" / name).write_text(text)
        (self.folder / "tools" / name).chmod(0o755)

    def slots_in(self, hostfile):
        (self.folder / "hosts").write_bytes(hostfile)
        self.weft("target", "add", "t", "--hostfile=hosts", "--replace")
        found = self.answer("target", "test", "t")["hosts"]
        return [(host["name"], host.get("slots")) for host in found]

    def test_a_hostfiles_errors_cite_their_lines(self):
        (self.folder / "hosts").write_text("# a comment\n\na slots=2\nb lots=2\na slots=4\n")
        said = self.refusal("target", "add", "t", "--hostfile=hosts")
        self.assertIn('line 4, "b lots=2"', said)
        self.assertIn("lines 3 and 5 both give the slots of a", said)
        self.assertNotRegex(said, "lines? [12]")
        self.assertFalse(self.file.exists())

    def test_hostfiles_read_as_open_mpi_and_deepspeed_read_them(self):
        self.assertEqual(
            self.slots_in(b"a\na\na\nb\nme@c max-slots=5\nd slots=0\ne count=2 // x\nf\n^f"),
            [("a", 3), ("b", None), ("me@c", 5), ("e", 2)],
        )
        as_saved = b"\xef\xbb\xbf# mine\r\n\r\n  -a\tSLOTS = 2 \r\nb slots=8 # more"
        self.assertEqual(self.slots_in(as_saved), [("-a", 2), ("b", 8)])

    def test_too_few_slots_are_refused_and_this_machine_oversubscribes(self):
        self.slots_in(b"a slots=2 max_slots=20\nb slots=2 max_slots=20\n")
        plan = self.write_plan(plan_of(8, steps=1))
        self.assertIn("8 needed, 4 available", self.refusal("run", plan, "--target=t"))
        core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
        said = self.weft("run", plan, "--target=local", prefix=core).stderr
        self.assertIn("8 ranks oversubscribe this machine's 1 core, so timings are affected", said)

    def test_threads_and_advice_are_those_of_the_targets_hosts(self):
        self.add_tool("nproc", "#!/bin/sh\necho 96\n")
        self.weft("target", "add", "t", "--hosts=a:4,b:4", f"--weft={WEFT}")
        plan = self.write_plan(plan_of(8, cluster={"nodes": 2, "threads_per_rank": 24}))
        dry = self.answer("run", plan, "--target=t", "--dry-run")
        self.assertIn("--host localhost:4,b:4", dry["script"])
        self.assertEqual(dry["diagnostics"], [])
        plan = self.write_plan(plan_of(8, cluster={"nodes": 2, "threads_per_rank": 25}))
        said = self.weft("run", plan, "--target=t", "--dry-run").stderr
        self.assertIn("4 ranks with 25 threads oversubscribe a's 96 cores", said)
        self.assertFalse((self.folder / "weft/runs").exists())

    def test_a_survey_fills_in_gpus_and_their_links(self):
        self.add_tool("nvidia-smi", GPU_TOOL)
        self.weft("target", "add", "t", "--hosts=a,b,c")
        self.weft("target", "test", "t", self.write_plan(plan_of(cluster={})), "--out=filled.json")
        cluster = json.loads((self.folder / "filled.json").read_text())["cluster"]
        keys = "device", "nodes", "devices_per_node", "intra_node_gb_per_s"
        self.assertEqual([cluster[key] for key in keys], ["h100-sxm", 3, 2, 450])
        self.weft("check", "filled.json")

    def test_a_batch_script_asks_for_the_plans_nodes_and_gpus(self):
        nodes = "".join(f"g{node}|big*|64|512000|idle|gpu:h100:8(S:0-1)\\n" for node in range(3))
        self.add_tool("sinfo", f"#!/bin/sh\nprintf '{nodes}'\n")
        self.add_tool("sbatch", "#!/bin/sh\ncat >/dev/null\n")
        self.add_tool("srun", "#!/bin/sh\necho pmix\n")
        self.weft("target", "add", "t", "--slurm", "--gpu-type=h100", f"--weft={WEFT}")
        plan = plan_of(16, cluster={"device": "h100-sxm", "nodes": 2})
        plan["training"]["global_batch"] = 32
        script = self.weft("run", self.write_plan(plan), "--target=t", "--dry-run").stdout
        for option in ("nodes=2", "ntasks=16", "ntasks-per-node=8", "gres=gpu:h100:8"):
            self.assertIn(f"#SBATCH --{option}\n", script)
        plan["mesh"]["dp"], plan["cluster"]["nodes"] = 32, 4
        said = self.refusal("run", self.write_plan(plan), "--target=t")
        self.assertIn("32 needed, 24 available", said)

    def test_any_text_stays_text_through_two_hops(self):
        draw = random.Random(1)
        for _ in range(8):
            text = "".join(draw.choices(" '\"$`\\!*-#&|<>(){}%~=aé", k=12))
            folder = f"{self.folder}/{text}"
            self.weft("target", "add", "t", "--replace", "--hosts=a,b", f"--folder={folder}")
            found = self.answer("target", "test", "t")
            self.assertEqual((found["folder"], len(found["hosts"])), (folder, 2))

    def test_targets_are_saved_listed_replaced_and_removed(self):
        flags = "--slurm", "--time=1-12", "--env=A=b c", "--env=D=", "--sbatch=--qos=x"
        saved = self.answer("target", "add", "HPC", *flags, "--setup=module load a b")
        self.assertEqual(saved["environment"], ["A=b c", "D="])
        self.assertIn("--replace", self.refusal("target", "add", "hpc", "--hosts=a"))
        local, listed = self.answer("target", "list")["targets"]
        self.assertEqual(local["name"], "local")
        self.assertLessEqual(listed.items(), saved.items())
        self.assertIn("local or HPC", self.refusal("target", "remove", "other"))
        self.weft("target", "remove", "hpc")
        self.assertEqual(json.loads(self.file.read_text())["targets"], [])

    def test_a_bad_target_is_refused_with_every_problem(self):
        flags = "--slurm", "--time=soon", "--env=1=2", "--mpirun=mpirun", "--folder=a:b"
        found = self.answer("target", "add", "local", *flags, status=2)["diagnostics"]
        self.assertEqual(
            {each["field"] for each in found},
            {"name", "time_limit", "environment", "mpirun", "folder"},
        )
        self.file.parent.mkdir(parents=True)
        damaged = '{"weft_targets": 1, "targets": [{"name": "a", "kind": "ssh", "host": "b"}]}'
        self.file.write_text(damaged)
        self.assertIn("Did you mean hosts?", self.refusal("target", "add", "t", "--hosts=a"))
        self.assertEqual(self.file.read_text(), damaged)

    def test_a_run_here_detaches_is_listed_and_is_stopped_by_name(self):
        plan = self.write_plan(plan_of(1, steps=1_000_000))
        self.assertIn("weft-rank", self.weft("run", plan, "--dry-run", "--out=runs/one").stdout)
        run = self.folder / "runs/one"
        self.weft("run", plan, "--detach", "--out", run, "--telemetry=minimal")
        self.addCleanup(self.weft, "stop", run)
        wait_until(lambda: losses_of(run), "a step")
        self.assertEqual(
            (self.listed(run)["state"], self.listed(run)["target"]), ("running", "local")
        )
        stopped = self.answer("stop", "one")
        listed = self.listed(run)
        self.assertEqual((listed["step"], listed["loss"]), losses_of(run)[-1])
        self.assertEqual((listed["state"], stopped["status"]), ("stopped", "stopped"))
        self.assertNotIn('"timeline"', (run / "events.jsonl").read_text())

    def test_a_saved_local_target_has_its_own_settings(self):
        self.weft("target", "add", "mine", "--local", "--setup=echo ran >>~/set-up")
        plan = self.write_plan(plan_of(steps=2))
        self.assertEqual(self.answer("run", plan, "--target=mine")["status"], "finished")
        self.assertIn("ran", (self.folder / "set-up").read_text())
        self.assertFalse((self.folder / "contacted").exists())

    def test_a_pipe_in_a_runs_folder_holds_nothing_up(self):
        fixture = Path(__file__).parents[1] / "fixtures/run-v1"
        for name in ("events.jsonl", "plan.json", "output.log", "remote.json"):
            run = shutil.copytree(fixture, self.folder / f"pipe-{name}")
            (run / name).unlink(missing_ok=True)
            os.mkfifo(run / name)
            command = "follow" if name == "remote.json" else "analyze"
            said = self.weft(command, run, status=0 if name == "output.log" else 2).stderr
            self.assertEqual(name in said, name != "output.log", said)

    def test_someone_elses_plan_or_mirror_names_no_host_or_command(self):
        plan = self.write_plan({**plan_of(), "target": {"hosts": "a"}})
        self.assertIn("target", self.refusal("run", plan))
        mirror = self.folder / "theirs"
        mirror.mkdir()
        (mirror / "events.jsonl").touch()
        self.weft("target", "add", "mine", "--hosts=a")
        for origin, words in (
            ({"target": "theirs", "run": "r", "hosts": "b"}, 'no target called "theirs"'),
            ({"target": "mine", "run": f"../{AWKWARD}"}, "is not a run's name"),
        ):
            (mirror / "remote.json").write_text(json.dumps({"weft_mirror": 1, **origin}))
            for command in ("follow", "stop", "fetch"):
                self.assertIn(words, self.refusal(command, mirror))
        self.assertFalse((self.folder / "contacted").exists())


unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
