"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import os
import re
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest

import voxkin
import voxkin.cli

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    """Blocks marked sh or python. Those marked text are outlines."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples(page, corpus, tmp_path):
    (tmp_path / "src").symlink_to(ROOT / "src")
    (tmp_path / "speakers").symlink_to(corpus.parent)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, blocks in groupby(examples(page), lambda block: block[0]):
        program = "".join(text for _, text in blocks)
        command = ["bash", "-ec", program] if language == "sh" else [sys.executable, "-c", program]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [heading.replace(" ", "-") for heading in headings]


def test_the_reference_lists_every_command_and_name():
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs/reference.md").read_text()))
    assert {*voxkin.cli.voxkin.commands, *voxkin.__all__} <= listed
    assert all(getattr(voxkin, name).__name__ == name for name in voxkin.__all__)
