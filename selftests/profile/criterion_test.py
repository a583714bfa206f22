#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The Criterion.rs adapter, built offline with Debian's cargo and crates, and run in the guest."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, contains
from recording import main, stacks
from reporting import HERE

CONFIG = """
[source.crates-io]
replace-with = "debian"
[source.debian]
directory = "/usr/share/cargo/registry"
"""


def build():
    """Build a copy, since cargo writes a lock file beside the source."""
    work = BUILD / "criterion"
    shutil.copytree(HERE.parent.parent / "userspace/examples/criterion", work / "source",
                    dirs_exist_ok=True)
    (work / "source/Cargo.lock").unlink(missing_ok=True)
    (work / "config.toml").write_text(CONFIG)
    flags = f"-C force-frame-pointers=yes -L {BUILD}/lib -C link-arg=-Wl,-rpath,{BUILD}/lib"
    output = subprocess.run(
        ["cargo", "bench", "--no-run", "--offline", "--message-format=json-render-diagnostics"],
        cwd=work / "source", check=True, stdout=subprocess.PIPE, text=True,
        env={**os.environ, "PATH": "/usr/bin:/bin", "CARGO_HOME": str(work), "RUSTFLAGS": flags,
             "CARGO_TARGET_DIR": str(work / "target"), "CARGO_PROFILE_BENCH_OPT_LEVEL": "1"}).stdout
    return next(message["executable"] for message in map(json.loads, output.splitlines())
                if message.get("executable"))


BENCH = f"CRITERION_HOME=$PWD {build()} --bench --noplot --warm-up-time 1"


def test_measurement():
    yield f"{BENCH} --measurement-time 1 --sample-size 10 --nresamples 1001"
    contains(Path("output").read_text(), "instructions:u")
    slope = json.loads(Path("spin/new/estimates.json").read_text())["slope"]["point_estimate"]
    print(f"# {slope:.1f} instructions an iteration")
    assert 20000 <= slope <= 20020, slope


def test_profiler():
    yield f"{BENCH} --profile-time 1; cp spin/profile/perf.data spin.data"
    contains(Path("spin/profile/flamegraph.svg").read_text(), "spin::count_down")
    found = stacks("spin", warning=...)
    inside = sum(count for stack, count in found.items()
                 if ";spin::main;" in stack and "spin::count_down" in stack)
    print(f"# {inside} of {found.total()} samples are in the benchmark, under its main()")
    assert inside > 0.9 * found.total() > 1000, found


main(globals())
