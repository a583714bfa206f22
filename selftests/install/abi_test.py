#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Nothing in abi.txt may stop being true; and this test must notice when it does."""

import re
import shutil
import tempfile
from pathlib import Path

import abi
from harness import BUILD, contains, equal, main, no_complaints, remark

INCLUDE = BUILD / "include"
LIBRARY = BUILD / "lib/libpmuctl.so"

recorded = abi.parse(Path(__file__).with_name("abi.txt").read_text())
current = abi.collect(INCLUDE, LIBRARY)


def after_editing(*edits):
    """What breaks when each (header, pattern, replacement) is applied once."""
    with tempfile.TemporaryDirectory() as folder:
        include = Path(shutil.copytree(INCLUDE, f"{folder}/include"))
        for header, pattern, replacement in edits:
            text, count = re.subn(pattern, replacement, (include / header).read_text(), count=1)
            assert count == 1, f"{header} has nothing like {pattern}"
            (include / header).write_text(text)
        return abi.broken(current, abi.collect(include, LIBRARY))


def test_every_kind_of_fact_is_recorded():
    kinds = {"constant", "field", "function", "least-size", "size", "symbol"}
    equal(kinds - {key.split()[0] for key in recorded}, set())


def test_every_recorded_fact_holds():
    no_complaints(abi.broken(recorded, current))
    if additions := current.keys() - recorded.keys():
        remark(f"{len(additions)} additions are not recorded yet: run 'make abi'")


def test_every_declared_function_is_exported_with_a_version():
    no_complaints(key for key in current if key.startswith("function ") and not any(
        other.startswith(f"symbol {key.split()[1]}@PMUCTL_") for other in current))


def test_32_bit_callers_see_the_same_layouts():
    wide = abi.uapi_layouts(INCLUDE)
    narrow = abi.uapi_layouts(INCLUDE, "-m32", "-I/usr/include/x86_64-linux-gnu")
    no_complaints(abi.broken(wide, narrow) + abi.broken(narrow, wide))


def test_a_moved_field_a_new_ioctl_number_and_a_new_prototype_are_noticed():
    problems = after_editing(
        ("linux/pmuctl.h", r"struct pmuctl_event \{", r"\g<0> __u64 first;"),
        ("linux/pmuctl.h", r"(#define PMUCTL_IOC_RESET\s+)(_IO\(.*?\))", r"\1(\2 + 64)"),
        ("pmuctl.h", r"(?m)^int pmuctl_reset\(", "long pmuctl_reset("))
    contains("\n".join(problems),
             "field pmuctl_event.period", "constant PMUCTL_IOC_RESET", "function pmuctl_reset")


def test_a_lost_symbol_is_noticed():
    problems = abi.broken(current | {"symbol pmuctl_gone@PMUCTL_1.0": "code"}, current)
    contains("\n".join(problems), "pmuctl_gone")


def test_a_new_last_field_and_a_new_constant_are_allowed():
    no_complaints(after_editing(("linux/pmuctl.h", r"(?s)(struct pmuctl_event \{.*?)\n\};",
                                 r"\1\n__u64 last; };\n#define PMUCTL_NEW 1")))


main(globals())
