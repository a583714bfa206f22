#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""pmuctl compare reads saved results as people keep them, or names the line and the cause."""

import json
import random
import re
import subprocess
import sys

from compare_support import close, compare, findings, save
from harness import PMUCTL, contains, equal, main

# Two runs, as perf 6.1 writes them with -x, -o FILE --append.
CLEAN = """\
# started on Mon Jan  5 10:00:00 2026

1234.50,msec,task-clock,1234500000,100.00,0.998,CPUs utilized
1500000,,instructions:u,1234500000,100.00,1.25,insn per cycle
,,,,,0.50,stalled cycles per insn
76,,faults,1234500000,100.00,61.563,/sec
<not supported>,,cycles:u,0,100.00,,
# started on Mon Jan  5 10:00:02 2026

1236.50,msec,task-clock,1236500000,100.00,0.998,CPUs utilized
1500002,,instructions:u,1236500000,100.00,1.25,insn per cycle
,,,,,0.50,stalled cycles per insn
78,,faults,1236500000,100.00,63.081,/sec
<not supported>,,cycles:u,0,100.00,,
"""
MEANS = {"task-clock": 1235.5, "instructions:u": 1500001, "faults": 77, "cycles:u": None}
ROWS = [line.split(",") for line in CLEAN.splitlines() if re.match(r"[\d<]", line)]
BARE = "".join(",".join(row) + "\n" for row in ROWS)
OBJECTS = [{"counter-value": row[0], "unit": row[1], "event": row[2], "event-runtime": int(row[3]),
            "pcnt-running": 100.0, "metric-value": 0.5, "metric-unit": row[6]} for row in ROWS]
JSON = "".join(json.dumps(row, separators=(", ", " : ")) + "\n" for row in OBJECTS)
TABLE = "".join(f"""
 Performance counter stats for 'prog (x)':

          {clock} msec task-clock                       #    0.998 CPUs utilized
         {instructions}      instructions:u                   #    1.25  insn per cycle
                                                  #    0.50  stalled cycles per insn
                {faults}      faults                           #   61.563 /sec
   <not supported>      cycles:u

the program's next line, 3 words
""" for clock, instructions, faults in [("1,234.50", "1,500,000", 76), ("1,236.50", "1,500,002", 78)])
CHATTER = 'Compiling 3 files, 2 left\nid,name,size,10,50\n{"result": 1}\n{ 12: a b\n\0\xff\n7 passed\n'


def decimal_commas(text):
    return re.sub(r"(\d)\.(\d)", r"\1,\2", text)


def read(content, *options):
    """One side, as {event: side}."""
    path = save("file", content)
    return {event: finding["before"] for event, finding in findings(*options, path, path).items()}


def values(content, *options):
    return {event: side["value"] for event, side in read(content, *options).items()}


def refused(content, *parts):
    contains(compare(save("file", content), "file", status=255).stderr, *parts)


def test_every_spelling_gives_the_same_answer():
    spellings = {
        "no marks": BARE,
        "no last newline": CLEAN.rstrip(),
        "CRLF": CLEAN.replace("\n", "\r\n"),
        "CR": CLEAN.replace("\n", "\r"),
        "byte-order mark": "\ufeff" + BARE,
        "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
        "UTF-16BE": CLEAN.encode("utf-16-be"),
        **{f"separator {mark!r}": CLEAN.replace(",", mark) for mark in [*";\t|: @", ", ", " | "]},
        "decimal commas": decimal_commas(CLEAN.replace(",", ";")),
        "decimal commas between commas": decimal_commas(CLEAN),
        "quoted": "".join(",".join(f'"{field}"' for field in row) + "\n" for row in ROWS),
        "spreadsheet": "value,unit,event,time,percent,,\n" +
                       BARE.replace("100.00", "100").replace(".50,", ".5,") + ",,,,,,\n",
        "exponents": BARE.replace("100.00", "1.00E+02").replace("1500002", "1.500002e6"),
        "grouped digits": BARE.replace(",", ";").replace("150000", "1,500,00"),
        "French digits": BARE.replace("150000", "1\u202f500\u202f00"),
        "comments": "# 5,,faults,1,100.00,,\n\n" + BARE.replace("\n", "\n\n  # note\n"),
        "program's output": CHATTER + CLEAN + CHATTER,
        "progress and colour": "10%\r90%\r\033[0m" + BARE,
        "another order": "".join(reversed(BARE.splitlines(keepends=True))),
        "aliases": CLEAN.replace("faults", "page-faults").replace("cycles:", "cpu-cycles:"),
        "clock in nanoseconds": re.sub(r"(\d+)\.50,msec", r"\g<1>500000,", CLEAN),
        "JSON": JSON,
        "JSON in the program's output": CHATTER + "done" + JSON + CHATTER,
        "JSON with decimal commas": decimal_commas(JSON),
        "JSON with perf's last comma": JSON.replace("}", ", }"),
        "JSON with no last brace": JSON.replace("}", ", "),
        "JSON array": json.dumps(OBJECTS, indent=2, sort_keys=True),
        "table": TABLE,
        "German table": TABLE.translate(str.maketrans(",.", ".,")),
        "French table": TABLE.replace(",", "\u202f").replace(".", ","),
    }
    expected = findings(save("clean", CLEAN), "clean")
    equal({event: finding["after"]["value"] for event, finding in expected.items()}, MEANS)
    equal(expected["faults"]["after"]["runs"], 2)
    for name, content in spellings.items():
        equal((name, findings("clean", save("other", content))), (name, expected))
    equal(findings("clean", "-", input=CLEAN), expected)
    equal(values(CLEAN.replace(",", "<->"), "-x", "<->"), MEANS)


def test_what_cannot_be_read_is_named_with_its_line():
    refused(BARE + "done1500004,,instructions:u,1,100.00,,\n", "file:9:", "'done1500004'", "-o FILE")
    refused(BARE + "1500004,,instructions:u,12", "file:9:", "cut short")
    refused("\r\n1.23457E+11,,cycles,1,100,,\r\n", "file:2:", "lost its last digits")
    refused("1.234;;cycles;1;100.00;;\n", "file:1:", "could be 1.234 or 1234")
    refused("1,234,567,,cycles,1,100.00,,\n", "file:1:", "'1,234,567'")
    refused(BARE + "5,,\uff43s,1,100.00,,\n", "file:9:", "not the name")
    refused("done5  cycles 1 100.00  \n", "file:1:", "'done5'")
    refused("-5,,cycles,1,100.00,,\n", "file:1:", "'-5'")
    refused(JSON + JSON[:60], "file:9:", "not JSON")
    refused(JSON.replace("100.0", '"all"'), "file:1:", "pcnt-running")
    refused("1,Joules,power,1,100.00,,\n1,,power,1,100.00,,\n", "file:2:", "Joules")
    refused("#           time             counts unit events\n", "file:1:", "intervals")
    refused("", "no line is a row")
    refused(CHATTER, "no line is a row")
    refused("<not counted>,,cycles,0,0.00,,\n", "no event has a count")


def test_a_field_may_hold_the_separator():
    name = "cpu/event=0x3c,umask=0x0/u"
    equal(values(f"5,,{name},1,100.00,,\n"), {name: 5})
    equal(values(f'5,,"{name}",0.10%,1,100.00,,\n', "-e", name), {name: 5})
    equal(values('a,b "c-12,5,,cs,1,100.00,,\n"d,""e""-13",6,,cs,1,100.00,,\n'), {"cs": 11})


def test_parts_of_a_run_add_up():
    def rows(*lines):
        return "".join(f"{line},,cycles,1,100.00,,\n" for line in lines)

    for run in [rows("CPU0,10", "CPU1,20"),
                rows("S0-D0-C0,2,10", "S0-D0-C1,2,20"),
                rows("sh-7,10", "cc-8,<not counted>", "ld-9,20"),
                rows("     1.000000000,10", "     2.000000000,<not counted>", "     2.500000000,20"),
                rows("1.0,CPU0,1", "1.0,CPU1,9", "2.0,CPU0,5", "2.0,CPU1,15"),
                rows("1.0,10", "2.0,20", "summary,30"),
                rows("1.0,10", "2.0,20", "30")]:
        side = read(run * 3)["cycles"]
        equal((run, side["value"], side["runs"]), (run, 30, 3))
    equal(values("CPU0,7000000,ns,duration_time,1,100.00,,\n"
                 "CPU1,7000000,ns,duration_time,1,100.00,,\n"), {"wall-time": 7})
    refused(rows("CPU0,10", "CPU1,20", "CPU0,10"), "file:3:", "2 CPUs and then for 1")
    refused(rows("1.0,CPU0,10", "1.0,CPU1,20", "2.0,CPU0,10"), "file:3:", "2 CPUs and then for 1")


def test_a_spoilt_part_spoils_its_run():
    good = "CPU0,10,,cycles,1,100.00,,\nCPU1,20,,cycles,1,100.00,,\n"
    for problem, tail in [("not counted", "0,0.00,,"), ("invalid", "1,100.00,,invalid"),
                          ("partial", "1,100.00,5,partial count")]:
        bad = f"CPU0,10,,cycles,1,100.00,,\nCPU1,<not counted>,,cycles,{tail}\n"
        equal(read(bad + "CPU0,1,,cs,1,100.00,,\n")["cycles"]["problem"], problem)
        side = read(good + bad + good)["cycles"]
        equal((side["value"], side["runs"], side["runs-left-out"]), (30, 2, 1))
    contains(compare("file", "file").stdout, "left out: 1 before, 1 after")


def test_an_event_in_two_groups_is_not_two_runs():
    run = "".join(f"100,,{event},1,100.00,,\n" for event in ["cycles", "branches", "cycles", "cs"])
    equal(read("# started on Monday\n" + run)["cycles"]["runs"], 1)
    contains(compare(save("bare", run), "bare").stderr, "bare:3:", "cycles comes 2 times")


def test_events_on_one_side_only_are_shown():
    got = findings(save("a", "1,,cs,1,100.00,,\n2,,cycles,1,100.00,,\n"),
                   save("b", "3,,cycles:u,1,100.00,,\n1,,cs,1,100.00,,\n"))
    equal({event: (one["before"]["problem"], one["after"]["problem"], one["verdict"])
           for event, one in got.items()},
          {"cs": (None, None, "not significant"), "cycles": (None, "missing", "not compared"),
           "cycles:u": ("missing", None, "not compared")})


def test_repeats_give_the_interval():
    save("a", "1000000,,cycles,0.10%,1,100.00,,\n")
    save("b", '{"counter-value" : "1003500.000000", "unit" : "", "event" : "cycles", '
              '"variance" : 0.10, "event-runtime" : 1, "pcnt-running" : 100.00}\n')
    error = 0.00105 * (1000000 ** 2 + 1003500 ** 2) ** 0.5
    for options, t, significant in [([], 2.7764, False), (["-r", "20"], 2.0244, True)]:
        got = findings(*options, "a", "b")["cycles"]
        close(got["difference-interval"][1], 3500 + t * error, 1)
        equal((got["significant"], got["after"]["runs-assumed"]), (significant, not options))
    equal(findings("a", save("c", decimal_commas("1003500,,cycles,0.10%,1,100.00,,\n"))),
          findings("a", "b"))


def test_bounds_carry_the_number_of_runs():
    for form in "-x,", "-x ", "-j":
        subprocess.run([PMUCTL, "stat", form, "-r7", "--bounds", "-e", "duration_time", "-o", "file",
                        "true"], check=True)
        for options in [], ["-r", "20"]:
            side = findings(*options, "file", "file")["wall-time"]["before"]
            equal((side["runs"], side["runs-assumed"], side["estimated"]), (7, False, False))

    # An -r that was interrupted in its second run has no scatter to go by.
    once = "1000,,cycles,0.00%,1,100.00,,,1,0\n"
    equal(findings(save("a", once), "a")["cycles"]["threshold"], 0.2)
    equal(findings(save("a", once * 2), "a")["cycles"]["interval"], [0, 0])
    # The margin of the mean, over the root of its 4 runs, on each side.
    got = findings(save("a", "1000,,cycles,0.00%,1,50.00,,,4,200\n"), "a")["cycles"]
    close(got["difference-interval"][1], 100 * 2 ** 0.5, 0.01)


def test_estimates_widen_the_judgement():
    save("a", "1000,,cycles,1,100.00,,\n")
    for tail, threshold, assumed in [("100.00,,,0", 0.2, False), ("75.00,,,22", 2.4, False),
                                     ("75.00,,,", 27.7, True), ("75.00,,", 27.7, True)]:
        got = findings("a", save("b", f"1100,,cycles,1,{tail}\n"))["cycles"]
        close(got["threshold"], threshold)
        equal((got["significant"], got["after"]["estimated"], got["after"]["margin-assumed"]),
              (threshold < 10, threshold > 1, assumed))
    contains(compare("a", "b").stdout, "1,100~", "multiplexed", "--bounds")

    estimate = '{"counter-value" : "1100", "event" : "cycles", "pcnt-running" : 50, "margin" : 40}\n'
    got = findings(save("a", "1000,,cycles,1,100.00,,\n" * 4), save("b", estimate * 4))["cycles"]
    equal(got["difference-interval"], [80, 120])


def test_regions_are_compared_per_call():
    def region(calls, each, time=""):
        return (f"{time}{calls},,region/a b/calls,1,100.00,,\n"
                f"{time}{calls * each},,region/a b/cycles:k,1,100.00,,\n"
                f"{time}{each}.00,,region/a b/cycles:k/call,1,100.00,,\n")

    table = (" Performance counter stats for 'x':\n\n Kernel region 'a b':\n\n"
             "   40      calls\n   41200      cycles:k   # 1030.00  per call\n")
    save("a", region(10, 1000))
    for after in [region(40, 1030), region(10, 1000, "1.0,") + region(30, 1040, "2.0,"), table]:
        got = findings("--fail-above", "5", "a", save("b", after))
        equal({event: (one["difference"], one["verdict"]) for event, one in got.items()},
              {"region/a b/calls": (30, "changed"), "region/a b/cycles:k/call": (30, "regression")})
    uncounted = "".join(f"1.0,<not counted>,,region/a/{row},1,100.00,,\n" for row in ("calls", "cycles"))
    equal(read(uncounted + "1.0,1,,cs,1,100.00,,\n")["region/a/cycles/call"]["problem"], "not counted")


def test_damaged_files_never_crash_it():
    generator = random.Random(1)
    samples = [text.encode() for text in (CLEAN, JSON, TABLE)]
    pieces = [b'"', b",", b"{", b"}", b"\\", b"\n", b"(", b"<not ", b"9" * 600, b"x" * 9000, b"",
              b"region/", b"CPU1,", b"1.5,", b"\033[", b"," * 60]
    for _ in range(200):
        data = bytearray(generator.choice(samples))
        for _ in range(generator.randint(1, 8)):
            at = generator.randrange(len(data))
            data[at:at + generator.randint(0, 6)] = generator.choice(pieces)
        result = subprocess.run([PMUCTL, "compare", "-j", save("file", bytes(data)), "file"],
                                capture_output=True, check=False)
        assert result.returncode == 0 or (result.returncode == 255 and b"file" in result.stderr), data
        if result.stdout:
            json.loads(result.stdout)


main(globals(), sys.argv[1:])
