# SPDX-License-Identifier: GPL-2.0
"""What the tests of pmuctl compare share."""

import json
import os
import subprocess
from pathlib import Path

from harness import BUILD, PMUCTL, SOURCE


def close(got, expected, tolerance=1e-6):
    assert abs(got - expected) <= tolerance, f"got {got!r}, expected {expected!r}"


def save(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def compare(*arguments, status=0, **options):
    result = subprocess.run([PMUCTL, "compare", *arguments], capture_output=True, check=False,
                            encoding="utf-8", **options)
    assert result.returncode == status, f"status {result.returncode}: {result.stderr}"
    return result


def events_of(text, comparison=0):
    """{event: finding} from the JSON of a comparison that is no suite."""
    benchmark, = json.loads(text)["comparisons"][comparison]["benchmarks"]
    return {finding["event"]: finding for finding in benchmark["events"]}


def findings(*arguments, **options):
    return events_of(compare("--json", *arguments, **options).stdout)


def in_guest(script, *options):
    """Run a shell script on the test machine, in our folder. Return what it wrote to stderr."""
    save("script", script)
    result = subprocess.run([SOURCE / "selftests/vm/run", "--out", os.getcwd(), *options, "--",
                             "sh", "-ec", 'cd "$PMUCTL_VM_OUT"; . ./script'], cwd=SOURCE,
                            env={**os.environ, "O": str(BUILD)}, capture_output=True, text=True,
                            check=False)
    assert result.returncode == 0, f"status {result.returncode}: {result.stdout}{result.stderr}"
    return result.stderr
