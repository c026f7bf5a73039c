"""Holds the manual against the product: runs its commands, and looks up all that it names.

manual_test.py FOLDER_OF_PROGRAMS [unittest's arguments]
"""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from pages import MARKERS, ROOT, missing_line, read_manual, weft_commands

PROGRAMS = Path(sys.argv.pop(1)).resolve()
HAS_STUDIO = (PROGRAMS / "weft-studio").exists()
PAGES = read_manual()
TUTORIAL = PAGES["docs/tutorial.md"]
BLOCKS = [block for page in PAGES.values() for block in page.blocks]
SCHEMA = json.loads((ROOT / "resources" / "plan.schema.json").read_text())
SOURCE_FOLDERS = (
    ".ci",
    "app",
    "cmake",
    "core",
    "docs",
    "packaging",
    "resources",
    "runtime",
    "tests",
)


@functools.cache
def help_of(program, *subcommands):
    return subprocess.check_output([PROGRAMS / program, *subcommands, "--help"], text=True)


def subcommands_of(*command):
    listing = help_of(*command).partition("\nSubcommands:\n")[2].partition("\n\n")[0]
    return re.findall(r"^  (\S+)", listing, re.MULTILINE)


def unknown_words(words):
    """The subcommand or the flags of a command line that its --help does not list."""
    command, rest = [Path(words[0]).name], words[1:]
    while rest and re.fullmatch(r"[a-z][a-z-]*", rest[0]) and subcommands_of(*command):
        if rest[0] not in subcommands_of(*command):
            return [rest[0]]
        command.append(rest.pop(0))
    listed = re.findall(r"^  (?:-\w, ?)?(--[\w-]+)", help_of(*command), re.MULTILINE)
    flags = [flag for word in rest for flag in re.findall(r"^\[?(--[\w-]+)", word)]
    return [flag for flag in flags if flag not in listed]


def is_plan_key(path):
    schema = SCHEMA
    for name in path.split("."):
        if name not in schema.get("properties", {}):
            return False
        schema = schema["properties"][name]
    return True


def keys_of(section, prefix=""):
    for name, value in section.items():
        if isinstance(value, dict):
            yield from keys_of(value, f"{prefix}{name}.")
        else:
            yield prefix + name


class Terminal:
    """A reader's shell, whose home and working folder lie in `folder`."""

    def __init__(self, folder):
        self.work = folder / "work"
        self.work.mkdir(parents=True, exist_ok=True)
        inherited = {name: os.environ[name] for name in os.environ if not name.startswith("XDG_")}
        self.environment = inherited | {
            "HOME": str(folder),
            "PATH": f"{PROGRAMS}:{os.environ['PATH']}",
            "HF_HUB_OFFLINE": "1",
            "QT_QPA_PLATFORM": "offscreen",
        }

    def run(self, script):
        """Gives the exit status of the first command to fail, and all that was printed."""
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=self.work,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=600,
        )
        return done.returncode, done.stdout


class Examples(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def follow(self, page, terminal):
        printed = ""
        for block in page.blocks:
            if "skip" in block.markers or ("weft-studio" in block.text and not HAS_STUDIO):
                printed = ""
            elif "file" in block.markers:
                (terminal.work / block.markers["file"]).write_text(block.text)
            elif block.language == "sh":
                status, printed = terminal.run(block.text)
                expected = int(block.markers.get("status", 0))
                self.assertEqual(status, expected, f"{block.where} printed:\n{printed}")
            elif "output" in block.markers:
                missing = missing_line(block.text, printed)
                self.assertIsNone(missing, f"{block.where} is not in:\n{printed}")

    def test_the_tutorial_and_then_each_page_can_be_followed(self):
        start = Terminal(self.folder / "tutorial")
        self.follow(TUTORIAL, start)
        for page in PAGES.values():
            if page is not TUTORIAL:
                with self.subTest(page.name):
                    terminal = Terminal(self.folder / page.path.stem)
                    shutil.copytree(start.work, terminal.work, dirs_exist_ok=True)
                    self.follow(page, terminal)

    def test_json_that_is_not_saved_is_a_sound_plan_or_a_part_of_one(self):
        terminal = Terminal(self.folder)
        for block in BLOCKS:
            if block.language != "json" or "file" in block.markers:
                continue
            with self.subTest(block.where):
                if block.text.startswith("{"):
                    (terminal.work / "plan.json").write_text(block.text)
                    status, printed = terminal.run("weft check plan.json")
                    self.assertEqual(status, 0, printed)
                else:
                    keys = keys_of(json.loads("{" + block.text + "}"))
                    self.assertEqual([key for key in keys if not is_plan_key(key)], [])

    def test_no_block_escapes_by_a_slip_in_its_fence(self):
        for block in BLOCKS:
            with self.subTest(block.where):
                self.assertIn(block.language, ("sh", "json", "jsonl", "text", "cpp"))
                self.assertLessEqual(set(block.markers), MARKERS)
                self.assertNotEqual(block.markers.get("skip"), "", "a skip needs a reason")


class Names(unittest.TestCase):
    def assert_none(self, faults_of):
        faults = [f"{page.name}: {fault}" for page in PAGES.values() for fault in faults_of(page)]
        if faults:
            self.fail("\n" + "\n".join(faults))

    def leads_somewhere(self, folder, link):
        path, _, anchor = link.partition("#")
        target = (folder / path).resolve()
        if not target.exists():
            return False
        return not anchor or anchor in PAGES[target.relative_to(ROOT).as_posix()].anchors()

    def test_links_lead_somewhere(self):
        def broken(page):
            links = [page.path.name + link if link[0] == "#" else link for link in page.links()]
            return [link for link in links if not self.leads_somewhere(page.path.parent, link)]

        self.assert_none(broken)

    def test_the_readme_lists_every_page_and_every_picture_is_shown(self):
        self.assertEqual(set(PAGES) - set(PAGES["README.md"].links()), {"README.md"})
        shown = {Path(link).name for page in PAGES.values() for link in page.links()}
        self.assertEqual(set(os.listdir(ROOT / "docs" / "images")) - shown, set())

    def test_source_paths_exist(self):
        # A name in capitals is the reader's to choose, so only its folder must be there.
        folders = "|".join(map(re.escape, SOURCE_FOLDERS))
        pattern = rf"(?<![\w/.-])(?:{folders})(?=/)(?:/(?![A-Z]{{3}})[\w.-]*\w)*"
        self.assert_none(
            lambda page: [p for p in re.findall(pattern, page.text) if not (ROOT / p).exists()]
        )

    def test_pages_that_the_code_cites_exist(self):
        sources = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*")]
        broken = [
            f"{path.relative_to(ROOT)}: {link}"
            for path in sources
            if path.suffix in ("", ".cmake", ".cpp", ".h", ".py", ".sh", ".txt") and path.is_file()
            for link in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", path.read_text(errors="replace"))
            if not self.leads_somewhere(ROOT, link)
        ]
        self.assertEqual(broken, [])

    def test_plan_keys_exist(self):
        sections = "|".join(SCHEMA["properties"].keys() - {"weft"})
        key = re.compile(rf"(?:{sections})(?:\.(?!(?:cpp|h|json|safetensors)$)\w+)+")
        self.assert_none(
            lambda page: [s for s in page.code_spans() if key.fullmatch(s) and not is_plan_key(s)]
        )

    def test_commands_and_flags_are_in_help(self):
        def unknown(page):
            scripts = [block.text for block in page.blocks if block.language == "sh"]
            scripts += [span for span in page.code_spans() if span.startswith("weft")]
            for words in weft_commands("\n".join(scripts)):
                # The bundle's own launcher, ./weft, adds a command.
                is_elsewhere = words[:2] == ["./weft", "benchmark"]
                if not is_elsewhere and (HAS_STUDIO or words[0] != "weft-studio"):
                    yield from (f"{word} in {' '.join(words)}" for word in unknown_words(words))

        self.assert_none(unknown)

    def test_every_command_is_listed(self):
        listed = PAGES["docs/command-line.md"].code_spans()
        commands = [f"weft {name}" for name in subcommands_of("weft")]
        self.assertIn("weft run", commands)
        self.assertEqual([command for command in commands if command not in listed], [])


class Checks(unittest.TestCase):
    """The checks above can fail."""

    def test_a_quoted_line_must_be_printed_whole_and_in_its_turn(self):
        printed = "step   16 ms\nloss 5.5 to 3.4\n"
        self.assertIsNone(missing_line("step 16 ms\n…\nloss 5.5 to …", printed))
        self.assertEqual(missing_line("step 17 ms", printed), "step 17 ms")
        self.assertEqual(missing_line("step 16", printed), "step 16")
        self.assertEqual(missing_line("loss …\nstep …", printed), "step …")

    def test_a_wrong_command_or_flag_is_found(self):
        script = "A=1 bin/weft target add x \\\n --hosts a --host b # --c\nls && weft simulat x > y"
        found = [unknown_words(words) for words in weft_commands(script)]
        self.assertEqual(found, [["--host"], ["simulat"]])


unittest.main()
