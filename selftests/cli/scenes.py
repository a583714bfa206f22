# SPDX-License-Identifier: GPL-2.0
"""Tests of the command line, as a shell script and a check of the files that it leaves.

Python is slow in the test machine, so only the scripts run there, all in one boot.

Usage of a test: NAME_test.py [-k REGEX] [-v] [OPTION of selftests/vm/run...]
"""

import argparse
import csv
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import namedtuple
from functools import partial
from pathlib import Path

from harness import BUILD, SOURCE, contains, remark, run_cases

PROGRAMS = ":".join(str(BUILD / folder) for folder in
                    ("bin", "selftests/workloads", "selftests/cli", "selftests/vm/bin", "examples"))

Row = namedtuple("Row", "value unit event runtime share metric metric_unit")
_scenes = []


def scene(script):
    """Declare a test. It is called with a Files, once the script has run."""
    def declare(check):
        _scenes.append((check, script))
        return check
    return declare


def data_lines(text):
    return [line for line in text.splitlines() if line and not line.startswith("#")]


class Files:
    def __init__(self, folder):
        self.folder = folder

    def __getitem__(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def exists(self, name):
        return (self.folder / name).exists()

    def number(self, name):
        return int(self[name])

    def stderr(self, name, status=0):
        """What a command run by "try" or "start" printed, if it ended as expected."""
        text = self[f"{name}.err"]
        got = self.number(f"{name}.status")
        assert got == status, f"{name}: status {got}, expected {status}: {text}"
        return text

    def fields(self, name, status=0, separator=","):
        return list(csv.reader(data_lines(self.stderr(name, status)), delimiter=separator))

    def objects(self, name, status=0):
        return [json.loads(line) for line in data_lines(self.stderr(name, status))]

    def rows(self, name, status=0):
        """The output of plain -x, by event."""
        return {row[2]: Row(*row) for row in self.fields(name, status)}

    def counts(self, name, status=0):
        """The same, for counts that must all be exact."""
        rows = self.rows(name, status)
        assert all(row.share == "100.00" for row in rows.values()), rows
        return {event: float(row.value) if "." in row.value else int(row.value)
                for event, row in rows.items()}

    def refusal(self, name, status, *parts):
        """A message that has these parts, and no results."""
        text = self.stderr(name, status)
        contains(text, *parts)
        assert re.fullmatch(r"(# )?pmuctl: .*\n(See .*\n)?", text), text


def _play(scenes, folder, machine):
    script = [f"export PATH={shlex.quote(PROGRAMS)}:$PATH LC_ALL=C",
              f". {shlex.quote(str(SOURCE / 'selftests/cli/scene.sh'))}",
              # Files in the shared folder would be slow, and cannot be FIFOs.
              'cd "$(mktemp -d)" && chmod 755 . || exit']
    for check, text in scenes:
        name = check.__name__
        script += [f"mkdir -m 777 {name}", f"(cd {name}\n{text}\n) >{name}/log 2>&1"]
    script += ['find . -type f -size -256k | tar -cf "$PMUCTL_VM_OUT/files.tar" -T -', 'rm -r "$PWD"']
    command = ["sh", "-c", "\n".join(script)]
    if machine is not None:
        command = [SOURCE / "selftests/vm/run", *machine, "--out", folder, "--", *command]
    status = subprocess.run(command, cwd=SOURCE, check=False, stdin=subprocess.DEVNULL,
                            env={**os.environ, "PMUCTL_VM_OUT": str(folder)}).returncode
    if status:
        print(f"Bail out! the scripts ended with status {status}")
        sys.exit(1)
    subprocess.run(["tar", "-xmf", "files.tar"], cwd=folder, check=True)


def _show(folder):
    for path in sorted(folder.iterdir()):
        if path.name == "log" or path.suffix in (".err", ".out"):
            for line in path.read_text(encoding="utf-8", errors="replace").splitlines()[:60]:
                remark(f"{path.name}: {line}")


def _judge(check, folder, verbose):
    try:
        check(Files(folder))
    except Exception:
        verbose = True
        raise
    finally:
        if verbose:
            _show(folder)


def main(in_guest=True):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("-k", default="", help="only the tests whose names match")
    parser.add_argument("-v", action="store_true", help="show what the commands printed")
    options, machine = parser.parse_known_args()
    scenes = [each for each in _scenes if re.search(options.k, each[0].__name__)]

    with tempfile.TemporaryDirectory() as temporary:
        _play(scenes, Path(temporary), machine if in_guest else None)
        run_cases((check.__name__, partial(_judge, check, Path(temporary, check.__name__), options.v))
                  for check, _ in scenes)
