"""Reads the manual's Markdown. docs/development.md lists the markers on its code blocks."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MARKERS = {"file", "output", "skip", "status"}
FENCED = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    where: str
    language: str
    markers: dict
    text: str


class Page:
    def __init__(self, path):
        self.path = path
        self.name = path.relative_to(ROOT).as_posix()
        self.text = path.read_text(encoding="utf-8")
        self.prose = FENCED.sub("", self.text)
        self.blocks = [self.block_of(match) for match in FENCED.finditer(self.text)]

    def block_of(self, match):
        line = self.text.count("\n", 0, match.start()) + 1
        language, *words = shlex.split(match[1]) or [""]
        markers = {name: value for name, _, value in (word.partition("=") for word in words)}
        return Block(f"{self.name}:{line}", language, markers, match[2])

    def links(self):
        """Those of pictures too, without addresses on the web."""
        targets = re.findall(r"\]\(([^)\s]+)\)", self.prose)
        return [target for target in targets if "://" not in target]

    def code_spans(self):
        return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", self.prose)]

    def anchors(self):
        """As GitHub and the studio's Help name the headings."""
        headings = re.findall(r"^#+ (.+)$", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def read_manual():
    paths = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    return {page.name: page for page in map(Page, paths)}


def weft_commands(script):
    """The words of each command in a shell script that starts `weft` or `weft-studio`."""
    for command in re.split(r"\n|&&|\s[|>]\s|;\s", script.replace("\\\n", " ")):
        if match := re.fullmatch(r"\s*(?:\w+=\S* )*((?:\S*/)?weft(?:-studio)?(?: .*)?)", command):
            yield shlex.split(match[1], comments=True)


def missing_line(quoted, printed):
    """The first quoted line that was not printed in its turn. Runs of spaces count as one."""
    remaining = (" ".join(line.split()) for line in printed.splitlines())
    for line in quoted.splitlines():
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
        if line.strip(" …") and not any(re.fullmatch(pattern, real) for real in remaining):
            return line
    return None
