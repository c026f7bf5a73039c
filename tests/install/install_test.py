"""Installs the build, moves the prefix, and uses what is there as a user and a desktop would."""

import json
import os
import pty
import re
import select
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv.pop(1))
# It runs the command on this machine.
SSH = """#!/bin/sh
while [ "$1" != -- ]; do
  case $1 in -G | -O) exit 0 ;; esac
  shift
done
exec sh -c "$3"
"""
# What is typed before Tab, and the line after it.
COMPLETIONS = {
    "weft simu": "weft simulate",
    "weft target rem": "weft target remove",
    "weft run plan.json --resta": "weft run plan.json --restart",
    "weft run --json --on gpu-": "weft run --json --on gpu-mpi",
    "weft run --on=gpu-": "weft run --on=gpu-mpi",
    "weft explain --level graphs,rou": "weft explain --level graphs,routines",
    "weft example tiny-mix": "weft example tiny-mixtral",
    "weft run --on cpu uniq": "weft run --on cpu unique.json",
    "weft supervi": "weft supervi",
}
STUDIO_COMPLETIONS = {
    "weft-studio --scre": "weft-studio --screenshot",
    "weft-studio --example tiny-mix": "weft-studio --example tiny-mixtral",
    "weft-studio uniq": "weft-studio unique.json",
}


def needs(*tools):
    return unittest.skipUnless(all(map(shutil.which, tools)), f"needs {' and '.join(tools)}")


def flags_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


class InstallTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        first = cls.scratch / "first"
        for component in ("runtime", "studio", "cuda"):
            install = [os.environ["CMAKE"], "--install", BUILD, "--component", component]
            subprocess.run([*install, "--prefix", first], check=True, stdout=subprocess.DEVNULL)
        cls.prefix = first.rename(cls.scratch / "another prefix")
        cls.share = cls.prefix / "share"
        cls.has_studio = (BUILD / "bin/weft-studio").exists()

    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory(dir=self.scratch)))
        self.environment = {
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
            "PATH": f"{self.home}/tools:{self.prefix}/bin:{os.environ['PATH']}",
            "HOME": self.home,
            "XDG_RUNTIME_DIR": self.home,
            "LANG": "C.UTF-8",
        }

    def call(self, *command, status=0):
        result = subprocess.run(
            command, env=self.environment, cwd=self.home, capture_output=True, text=True
        )
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result

    def require_studio(self):
        if not self.has_studio:
            self.skipTest("built without the studio")

    def write_example(self, steps):
        plan = json.loads(self.call("weft", "example", "tiny-gpt").stdout)
        plan["training"]["steps"] = steps
        (self.home / "plan.json").write_text(json.dumps(plan))

    def losses_of(self, run):
        lines = (self.home / run / "metrics.jsonl").read_text().splitlines()
        return [json.loads(line)["loss"] for line in lines]

    def test_the_example_trains_and_the_studio_opens_its_run(self):
        self.write_example(steps=4)
        self.call("weft", "run", "plan.json", "--out=run")
        losses = self.losses_of("run")
        self.assertEqual(len(losses), 4)
        self.assertLess(losses[-1], losses[0] - 0.3)
        if self.has_studio:
            self.call("weft-studio", "run", "--screenshot=run.png")
            self.assertTrue((self.home / "run.png").read_bytes().startswith(b"\x89PNG"))

    @needs("dpkg-query", "ompi_info")
    def test_a_launch_on_a_target_packs_the_installed_programs(self):
        (self.home / "tools").mkdir()
        (self.home / "tools/ssh").write_text(SSH)
        (self.home / "tools/ssh").chmod(0o755)
        self.write_example(steps=1)
        self.call("weft", "target", "add", "far", "--hosts=far:2")
        self.call("weft", "run", "plan.json", "--target=far", "--out=run")
        self.assertEqual(len(self.losses_of("run")), 1)
        (copy,) = self.home.glob("weft/store/*/libexec/weft-rank")
        self.assertTrue(copy.read_bytes() == (self.prefix / "libexec/weft/weft-rank").read_bytes())
        self.assertTrue((copy.parents[1] / "licences/libcli11-dev").is_file())

    def test_every_link_stays_in_the_prefix(self):
        links = [path for path in self.prefix.rglob("*") if path.is_symlink()]
        self.assertIn(self.prefix / "bin/weft", links)
        for link in links:
            self.assertIn(self.prefix, link.resolve(strict=True).parents)

    def test_the_cuda_module_is_looked_for_in_the_prefix(self):
        if not (BUILD / "bin/libweft-cuda.so").exists():
            self.skipTest("built without CUDA")
        self.environment |= {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": self.home / "loaded"}
        findings = json.loads(self.call("weft", "doctor", "--json").stdout)["findings"]
        self.assertEqual([each["status"] for each in findings if each["subject"] == "CUDA"], ["ok"])
        loaded = "".join(log.read_text() for log in self.home.glob("loaded.*"))
        self.assertIn(f"calling init: {self.prefix}/libexec/weft/libweft-cuda.so", loaded)

    def test_every_example_is_listed_printed_and_installed(self):
        listed = json.loads(self.call("weft", "example", "--json").stdout)["examples"]
        files = {path.stem: path for path in (self.share / "doc/weft/examples").iterdir()}
        self.assertEqual({each["id"] for each in listed}, set(files))
        (self.home / "plan.json").write_text(self.call("weft", "example", "mlp-tensor").stdout)
        self.assertEqual(
            self.call("weft", "explain", "plan.json").stdout,
            self.call("weft", "explain", files["mlp-tensor"]).stdout,
        )
        refusal = self.call("weft", "example", "tiny-gtp", status=2).stderr
        self.assertIn("Did you mean tiny-gpt?", refusal)

    def commands_under(self, *command):
        """Each command that --help leads to, with its help."""
        said = self.call(*command, "--help").stdout
        yield command, said
        listing = said.partition("Subcommands:\n")[2].partition("\n\n")[0]
        for name in re.findall(r"^  (\S+)", listing, re.MULTILINE):
            yield from self.commands_under(*command, name)

    @needs("groff")
    def test_the_man_pages_say_what_help_says(self):
        helps = dict(self.commands_under("weft"))
        self.assertIn(("weft", "target", "add"), helps)
        if self.has_studio:
            helps |= self.commands_under("weft-studio")
        pages = {command: self.share / f"man/man1/{'-'.join(command)}.1" for command in helps}
        self.assertEqual(set(pages.values()), set((self.share / "man/man1").iterdir()))
        for command, said in helps.items():
            with self.subTest(command):
                page = self.call("groff", "-k", "-man", "-ww", "-Tutf8", "-P-cbou", pages[command])
                self.assertEqual(page.stderr, "")
                self.assertEqual(flags_in(page.stdout), flags_in(said))
                for example in re.findall(r"^(?:Example: |  )(weft .*)", said, re.MULTILINE):
                    self.assertIn(example, page.stdout)

    def completions(self):
        (self.home / "unique.json").touch()
        return COMPLETIONS | (STUDIO_COMPLETIONS if self.has_studio else {})

    def check_completion(self, shell, setup):
        """Types each line and Tab at a terminal, and has the shell write down what that gave."""
        completions = self.completions()
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        environment = self.environment | {"TERM": "xterm", "SHARE": self.share}
        (self.home / "setup").write_text(setup)
        # A shell may drop what is typed ahead, so each line waits for its prompt.
        lines = ["source ./setup", *(f"{typed}\t\x01echo >>lines " for typed in completions)]
        streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
        with subprocess.Popen(
            ["setsid", "--ctty", *shell], env=environment, cwd=self.home, **streams
        ) as process:
            try:
                for number, line in enumerate(lines):
                    os.write(keyboard, f"{line}\x05; PS1=ready-$(({number}))\n".encode())
                    shown = b""
                    while f"ready-{number}".encode() not in shown:
                        self.assertTrue(select.select([keyboard], [], [], 120)[0], shown)
                        shown += os.read(keyboard, 4096)
            finally:
                process.kill()
        written = (self.home / "lines").read_text().splitlines()
        self.assertEqual(written, list(completions.values()))

    def test_bash_completes(self):
        setup = 'for script in "$SHARE"/bash-completion/completions/*; do source "$script"; done'
        self.check_completion(["bash", "--norc"], setup)

    @needs("zsh")
    def test_zsh_completes(self):
        setup = 'bindkey -e; fpath+=("$SHARE/zsh/site-functions"); autoload compinit; compinit -uD'
        self.check_completion(["zsh", "--no-rcs"], setup)

    @needs("fish")
    def test_fish_completes(self):
        script = "set fish_complete_path $argv[1]; complete --do-complete $argv[2]"
        folder = self.share / "fish/vendor_completions.d"
        for typed, expected in self.completions().items():
            with self.subTest(typed):
                offers = self.call("fish", "--no-config", "-c", script, folder, typed).stdout
                start, _, last = typed.rpartition(" ")
                words = [line.partition("\t")[0] for line in offers.splitlines()] or [last]
                self.assertEqual(f"{start} {os.path.commonprefix(words)}", expected)

    @needs("desktop-file-validate", "update-desktop-database", "update-mime-database", "gio")
    def test_a_desktop_opens_plans_in_the_studio_and_leaves_other_json_alone(self):
        self.require_studio()
        entry = self.share / "applications/weft-studio.desktop"
        self.assertEqual(self.call("desktop-file-validate", entry).stdout, "")
        (icon,) = re.findall("^Icon=(.*)", entry.read_text(), re.MULTILINE)
        self.assertTrue((self.share / f"icons/hicolor/scalable/apps/{icon}.svg").is_file())
        (command,) = re.findall("^Exec=(.*) %F", entry.read_text(), re.MULTILINE)
        self.call(*command.split(), "--help")

        self.environment["XDG_DATA_DIRS"] = f"{self.share}:/usr/share"
        self.call("update-mime-database", self.share / "mime")
        self.call("update-desktop-database", self.share / "applications")
        plan_type = "application/x-weft-plan"
        self.assertIn(f": {entry.name}", self.call("gio", "mime", plan_type).stdout)

        def type_of(path):
            return self.call("gio", "info", "-a", "standard::content-type", path).stdout.split()[-1]

        for name in ("a.weft", "a.weft.json", "a.json"):
            (self.home / name).write_text('{"stack": "weft"}')
        plans = ["a.weft", "a.weft.json", ROOT / "tests/fixtures/plan-v1.json"]
        for plan in [*plans, ROOT / "resources/examples/tiny-gpt.json"]:
            self.assertEqual(type_of(plan), plan_type, plan)
        for other in ("a.json", ROOT / "tests/fixtures/run-v1/summary.json"):
            self.assertEqual(type_of(other), "application/json", other)


unittest.main()
