#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Every name in the kernel's event tables gets the kernel's encoding, or is refused."""

import ctypes
import json
import os
import struct
import subprocess
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from harness import BUILD, run_cases

GENERIC, RAW = 0, 2

# The kernel's folder, libpfm's table, and how many names at least must be known.
CPUS = [
    ("sandybridge", "snb", 200), ("jaketown", "snb_ep", 200),
    ("ivybridge", "ivb", 200), ("ivytown", "ivb_ep", 200),
    ("haswell", "hsw", 270), ("haswellx", "hsw_ep", 270),
    ("broadwell", "bdw", 270), ("broadwellx", "bdw_ep", 270),
    ("skylake", "skl", 220), ("skylakex", "skx", 240), ("cascadelakex", "clx", 240),
    ("icelake", "icl", 220), ("icelakex", "icx", 220), ("sapphirerapids", "spr", 250),
    ("goldmont", "glm", 70), ("snowridgex", "tmt", 20),
    ("amdzen1", "amd64_fam17h_zen1", 160), ("amdzen2", "amd64_fam17h_zen2", 190),
    ("amdzen3", "amd64_fam19h_zen3", 220), ("amdzen4", "amd64_fam19h_zen4", 330),
]

# The tables give the fixed counters' events made-up codes.
FIXED = {0x100: [(GENERIC, 1), (RAW, 0xC0)], 0x200: [(GENERIC, 0), (RAW, 0x3C)],
         0x300: [(GENERIC, 9)]}


def field(event, key):
    return int(event.get(key, "0").split(",")[0], 0)


def acceptable(event, intel):
    """The encodings that count this event; none if it needs what we do not program."""
    if "Unit" in event or field(event, "MSRIndex") or field(event, "AnyThread"):
        return []
    code = field(event, "EventCode")
    config = (code & 0xFF | code >> 8 << 32 | field(event, "UMask") << 8
              | field(event, "EdgeDetect") << 18 | field(event, "Invert") << 23
              | field(event, "CounterMask") << 24)
    return FIXED.get(config, []) if intel and not code else [(RAW, config)]


def encode(library, name):
    events = ctypes.c_void_p(library.pmuctl_events_new())
    found = None
    if library.pmuctl_events_add(events, name.encode(), 0, None) == 1:
        kind, _, config = struct.unpack("IIQ", ctypes.string_at(library.pmuctl_events_at(events, 0), 16))
        found = (kind, config)
    library.pmuctl_events_free(events)
    return found


def compare(tables, pmu, least):
    os.environ["LIBPFM_FORCE_PMU"] = pmu
    library = ctypes.CDLL(BUILD / "lib/libpmuctl.so.1")
    library.pmuctl_events_new.restype = library.pmuctl_events_at.restype = ctypes.c_void_p
    equal = wrong = 0
    for path in sorted(tables.glob("*.json")):
        if "metric" in path.name or path.name.startswith("uncore"):
            continue
        for event in json.loads(path.read_text()):
            if "EventName" not in event:
                continue
            ours = encode(library, event["EventName"])
            theirs = acceptable(event, not pmu.startswith("amd"))
            if ours in theirs:
                equal += 1
            elif ours:
                wrong += 1
                print(f"# {event['EventName']}: ours {ours}, the kernel's {theirs}")
    print(f"# {tables.name}: {equal} equal, {wrong} different", flush=True)
    assert not wrong and equal >= least


def in_own_process(*arguments):
    """libpfm chooses its table once."""
    with ProcessPoolExecutor(1) as process:
        process.submit(compare, *arguments).result()


if __name__ == "__main__":
    source = os.environ.get("KERNEL_SOURCE") or subprocess.check_output(
        ["selftests/vm/kernel-source"], text=True).strip()
    top = Path(source, "tools/perf/pmu-events/arch/x86")
    run_cases((folder, partial(in_own_process, top / folder, pmu, least))
              for folder, pmu, least in CPUS)
