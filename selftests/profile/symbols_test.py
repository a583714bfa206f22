#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Each address gets the name that it had when it was sampled, or none."""

import os
import re
import shutil
import struct
from pathlib import Path

from harness import equal, main
from reporting import GENERATED, PROGRAMS, Named, Program, build_id, folded, report, rows, run
from synthetic import Profile

RIGHT = {"p;main;hot": 1}


def unnamed(program, main_offset=5):
    hot, caller = (program.at[name] - program.start + program.offset for name in ("hot", "main"))
    return {f"p;program+{caller + main_offset:#x};program+{hot:#x}": 1}


def test_elf_layouts():
    for variant in "pie", "fixed", "static", "odd", "noid":
        equal(folded(Program(variant, variant).profile()), RIGHT)


def test_return_address_past_the_end_of_its_function():
    program = Program()
    profile = program.profile()
    profile.sample([program.at["follows_call"]] * 2)
    equal(folded(profile), {**RIGHT, "p;ends_in_call;follows_call": 1})


def test_plt():
    program = Program("fixed")
    profile = program.profile()
    entries = re.findall(r"^(\w+) <(\w+@plt)>:", run("objdump", "-d", program.path), re.M)
    assert entries
    for address, _ in entries:
        profile.sample([int(address, 16)])
    equal(folded(profile), {**RIGHT, **{f"p;{name}": 1 for _, name in entries}})


def test_deleted_file():
    program = Program()
    Path("kept").mkdir()
    program.path.rename("kept/program")
    equal(folded(program.profile(), warning="No such file"), unnamed(program))
    equal(folded(None, "--symfs", "kept"), RIGHT)


def test_rebuilt_file_and_another_root():
    program = Program()
    moved = Path(f"root{program.path}")
    moved.parent.mkdir(parents=True)
    program.path.rename(moved)
    shutil.copy(PROGRAMS / "layout-renamed", program.path)
    equal(folded(program.profile(), warning="not the one that was recorded"), unnamed(program))
    equal(folded(None, "--symfs", "root"), RIGHT)


def test_changed_file_without_build_id():
    program = Program("noid")
    report(program.profile())
    os.utime("perf.data", (1e9, 1e9))
    shutil.copy(PROGRAMS / "layout-noid-renamed", program.path)
    equal(folded(None, warning="not the one that was recorded"), unnamed(program))
    shutil.copy(program.path, "new")
    os.replace("new", program.path)
    equal(folded(program.profile(), warning="not the one that was recorded"), unnamed(program))
    equal(folded(program.profile(inode=(0, 0, 0, 0)), warning="neither"), unnamed(program))


def test_file_without_build_id_overwritten_during_the_run():
    program = Program("noid")
    modified = program.path.stat().st_mtime_ns
    profile = program.profile(note=struct.pack("<8sq", b"modified", modified - 1))
    program.map_into(profile, note=struct.pack("<8sq", b"modified", modified))
    profile.sample([program.at["hot"]])
    equal(folded(profile, warning="not the one"), {**unnamed(program), "p;hot": 1})


def test_note_is_what_follows_the_path():
    # This path ends in two words, of which the first is the note's magic number.
    program = Program("noid", "x" * (-len(f"{os.getcwd()}/") % 8) + "modified.exe")
    equal(folded(program.profile()), RIGHT)
    program = Program("noid")
    longer = struct.pack("<8sq16x", b"modified", program.path.stat().st_mtime_ns - 1)
    equal(folded(program.profile(note=longer), warning="not the one"), unnamed(program))


def test_build_id_in_the_closing_sections():
    program = Program()
    profile = program.profile(build_id=None, inode=(1, 2, 3, 0))
    profile.known_file(str(program.path), program.build_id)
    equal(folded(profile), RIGHT)
    # With two files at one path, that build id may be the other's.
    program.map_into(profile, build_id=None)
    profile.sample([program.at["hot"]])
    equal(folded(profile, warning="not the one"), {**unnamed(program), "p;hot": 1})


def test_stripped_file_still_has_functions():
    program = Program()
    run("strip", program.path)
    equal(folded(program.profile()), unnamed(program, main_offset=0))


def test_separate_debug_files():
    for variant, other in ("pie", "renamed"), ("noid", "noid-renamed"):
        program = Program(variant)
        run("objcopy", "--only-keep-debug", program.path, "program.debug")
        run("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", program.path, "stripped")
        shutil.copyfile("stripped", program.path)
        equal(folded(program.profile()), RIGHT)
        Path("program.debug").rename(f"{variant}.debug")
        run("objcopy", "--only-keep-debug", PROGRAMS / f"layout-{other}", "program.debug")
        equal(folded(None), unnamed(program, main_offset=0))
    program = Program()
    run("strip", program.path)
    by_id = Path(f"debug/.build-id/{program.build_id[:1].hex()}/{program.build_id[1:].hex()}.debug")
    by_id.parent.mkdir(parents=True)
    shutil.copy("pie.debug", by_id)
    equal(folded(program.profile(), "--debug-dir", "debug"), RIGHT)
    run("xz", "pie.debug")
    run("objcopy", "--add-section", ".gnu_debugdata=pie.debug.xz", program.path)
    equal(folded(None), RIGHT)


def test_demangling():
    program = Program()
    for mangled, plain in [
            ("_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int, std::allocator<int> >::push_back"),
            ("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE", "core::ptr::drop_in_place<u8>"),
            ("_RNvNtCs1234_7mycrate6parser5parse", "mycrate::parser::parse"), ("_Zbad", "_Zbad")]:
        run("objcopy", "--redefine-sym", f"hot={mangled}", PROGRAMS / "layout-pie", program.path)
        equal(folded(program.profile()), {f"p;main;{plain}": 1})


def test_vdso():
    program = Program()
    line = next(line for line in Path("/proc/self/maps").read_text().splitlines() if "[vdso]" in line)
    start, end = (int(word, 16) for word in line.split()[0].split("-"))
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        Path("vdso").write_bytes(os.pread(memory.fileno(), end - start, start))
    offset = int(re.search(r"(\w+) T __vdso_getcpu", run("nm", "-D", "vdso"))[1], 16)
    for identity, name, warning in [(build_id("vdso"), "__vdso_getcpu", None),
                                    (b"another kernel", f"[vdso]+{offset:#x}", "another kernel")]:
        profile = program.profile()
        profile.mmap("[vdso]", start, end - start, build_id=identity)
        profile.sample([start + offset])
        equal(folded(profile, warning=warning), {**RIGHT, f"p;{name}": 1})


def test_generated_code():
    profile = Named()
    profile.map_file.write_text(f"{GENERATED:x} 10 old\nnonsense\n0x{GENERATED:x} 0x10 JS:*f a.js:1\n")
    for address in GENERATED + 15, GENERATED + 16, 0x1000:
        profile.sample([address], pid=profile.pid)
    equal(folded(profile), {"p;JS:*f a.js:1": 1, "p;[generated code]": 1, "p;[unknown]": 1})


def two_programs_at_one_address():
    first, second = Program("pie", "first"), Program("renamed", "second")
    equal(first.at["hot"] - first.start, second.at["hot"] - second.start)
    second.start = first.start
    return first, second, [first.at["hot"]]


def test_mapping_in_force():
    first, second, chain = two_programs_at_one_address()
    profile = Profile()
    profile.comm("parent")
    first.map_into(profile)
    profile.fork(2, 1)
    profile.fork(1, 1, tid=3)
    profile.comm("thread", tid=3)
    second.map_into(profile)
    profile.sample(chain, tid=3, period=1)
    profile.sample(chain, pid=2, period=2)
    profile.comm("child", 2, execed=True)
    profile.sample(chain, pid=2, period=4)
    first.map_into(profile, pid=2)
    profile.exit(2)
    profile.sample(chain, pid=2, period=8)
    profile.fork(2, 1)
    profile.sample(chain, pid=2, period=16)
    equal(folded(profile), {"thread;cold": 1, "parent;hot": 2, "child;[unknown]": 4, "child;hot": 8,
                            "parent;cold": 16})
    equal([row[3:] for row in rows(report(None).stdout)],
          [("second", "cold"), ("first", "hot"), ("[unknown]", "[unknown]")])


def test_records_are_taken_in_the_order_of_time():
    first, second, chain = two_programs_at_one_address()
    profile = Profile()
    profile.sample(chain, time=20, period=1)
    profile.sample(chain, time=40, period=2)
    profile.round()
    first.map_into(profile, time=10)
    second.map_into(profile, time=30)
    profile.comm("p", time=5)
    first.map_into(profile, time=60)
    profile.round()
    profile.sample(chain, time=70, period=4)
    profile.sample(chain, time=50, period=8)
    equal(folded(profile), {"p;hot": 5, "p;cold": 10})


if __name__ == "__main__":
    main(globals())
