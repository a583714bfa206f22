# SPDX-License-Identifier: GPL-2.0
"""What the tests in Python share: paths, checks and TAP. Each folder of them has a link to this."""

import os
import sys
import tempfile
import traceback
import unittest
from functools import partial
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = (SOURCE / os.environ.get("O", "build")).resolve()
PMUCTL = BUILD / "bin/pmuctl"


def equal(got, expected):
    assert got == expected, f"got {got!r}, expected {expected!r}"


def between(got, least, most):
    assert least <= got <= most, f"got {got}, expected {least} to {most}"


def contains(text, *parts):
    for part in parts:
        assert part in text, f"{part!r} is not in {text!r}"


def no_complaints(complaints):
    complaints = list(complaints)
    assert not complaints, "\n".join(complaints)


def remark(text):
    print("".join(f"# {line[:1000]}\n" for line in text.splitlines()), end="", flush=True)


def run_cases(cases):
    """Call each (name, function), which fails by raising; then exit. Having none is a failure."""
    number = failures = 0
    print("TAP version 13", flush=True)
    for number, (name, case) in enumerate(cases, 1):
        verdict = "ok"
        try:
            case()
        except Exception:
            failures, verdict = failures + 1, "not ok"
            remark(traceback.format_exc())
        print(verdict, number, name.replace("#", ""), flush=True)
    print(f"1..{number}")
    sys.exit(bool(failures or not number))


def tests_in(scope, names=()):
    """{name: function} for the functions called test_NAME: all, or those of these names."""
    return {name: scope[f"test_{name}"]
            for name in names or [name[5:] for name in scope if name.startswith("test_")]}


def _in_empty_folder(test):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            test()
        finally:
            os.chdir(SOURCE)


def main(scope, names=()):
    """Run each test_* function, or those of these names, in an empty folder."""
    run_cases((name, partial(_in_empty_folder, test)) for name, test in tests_in(scope, names).items())


def _unittest_case(case):
    result = unittest.TestResult()
    case.run(result)
    no_complaints(text for _, text in result.errors + result.failures + result.skipped)


def unittest_main():
    """Run the unittest cases of the main program."""
    suites = unittest.defaultTestLoader.loadTestsFromModule(sys.modules["__main__"])
    run_cases((case.id().split(".")[-1], partial(_unittest_case, case))
              for suite in suites for case in suite)
