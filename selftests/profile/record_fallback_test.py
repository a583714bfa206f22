#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""pmuctl record on a machine that lacks something. Name the test that suits the machine."""

from pathlib import Path

from harness import contains, equal
from recording import SAMPLES, ending_in, main, messages, near, stacks, summary


def test_no_pmu():
    yield """
    keep clock pmuctl record -g -o clock.data profiled deep 5; fold clock
    keep named pmuctl record -e instructions -o named.data true
    """
    equal(summary("clock", "sampling cpu-clock by timer instead of cycles")["lost"], 0)
    found = ending_in(stacks("clock", warning=...), "bottom")
    equal(list(found), [f"profiled;libc;main;deep{';recurse' * 5};bottom"])
    # 20 ms at 4,000 a second, and the interrupts' own time on top.
    near(sum(found.values()), 85, 15)
    contains(messages("named", 255), "PMU")
    assert not Path("named.data").exists()


def test_no_mappings():
    yield "rec late -g profiled late; start_endless; rec running -g -p $endless sleep 0.1; kill $endless"
    summary("late", "reading /proc instead")
    near(stacks("late")["profiled;libc;main;late;before"], SAMPLES)
    assert "first;libc;main;endless;work_for_ever;hot" in stacks("running")


main(globals())
