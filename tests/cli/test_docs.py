"""Every ```sh block of the manual runs: page by page, in order, beside a copy of jobs/."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import PROGRAM, ROOT

SET_UP = re.compile(r"^ *(jobs/quickstart|tests/run)\.sh\b.*\n", re.MULTILINE)
BLOCK = re.compile(r"^( *)```sh\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)[^)\s]*\)")
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def commands(page):
    blocks = BLOCK.findall(page.read_text())
    lines = [line.removeprefix(indent) for indent, text in blocks for line in text.splitlines(True)]
    return SET_UP.sub("", "".join(lines)).strip()


@pytest.mark.parametrize("page", filter(commands, PAGES), ids=lambda page: page.name)
def test_the_commands_of_a_page_run(page, tmp_path):
    shutil.copytree(ROOT / "jobs", tmp_path / "jobs")
    (tmp_path / "build").symlink_to(PROGRAM.parent)
    folders = [PROGRAM.parent, PROGRAM.parent / "examples", Path(sys.executable).parent]
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    done = subprocess.run(["bash", "-euxc", commands(page)], cwd=tmp_path, text=True, timeout=600,
                          env={**os.environ, "PATH": path}, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout


def test_links_lead_to_files():
    code = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
    links = [page.parent / link for page in PAGES
             for link in LINK.findall(code.sub("", page.read_text()))]
    assert links and [link for link in links if not link.exists()] == []
