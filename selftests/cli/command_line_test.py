#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""What all subcommands have in common: help, the spelling of options, and exit statuses."""

import re

from harness import contains, equal
from scenes import main, scene

COMMANDS = "stat", "record", "report", "list", "compare", "status", "watch", "doctor"
EACH = f"for command in {' '.join(COMMANDS)}; do"


@scene("""
try bare pmuctl
try help pmuctl --help
try version pmuctl --version
try unknown pmuctl frobnicate
stand_in
try top perf top
try linked perf stat -n true
""")
def picking_a_subcommand(files):
    equal(files.stderr("bare", 1), "")
    equal(files["bare.out"], files["help.out"])
    equal(tuple(re.findall(r"^  ([a-z]+)  ", files["help.out"], re.M)), COMMANDS)
    assert re.fullmatch(r"pmuctl version \d\S*\n", files["version.out"])
    files.refusal("unknown", 129, "unknown command 'frobnicate'")
    files.refusal("top", 129, "perf's 'top' command is not offered")
    contains(files.stderr("linked"), " Performance counter stats for 'true':")


@scene(f"""
{EACH}
	try $command pmuctl $command --help
	try $command-letter pmuctl $command -h
	try $command-word pmuctl help $command
done
""")
def each_has_help_with_an_example(files):
    for command in COMMANDS:
        text = files[f"{command}.out"]
        for name in command, f"{command}-letter", f"{command}-word":
            equal((files.stderr(name), files[f"{name}.out"]), ("", text))
        assert text.startswith(f"Usage: pmuctl {command} "), text
        examples = re.findall(rf"^(?:Example:)? +(?:sudo )?pmuctl {command}\b(.*)", text, re.M)
        assert examples, text
        for option in re.findall(r" (--?[a-zA-Z][a-z-]*)", "".join(examples)):
            assert re.search(rf"^ +(-., )?{option}[, \n]", text, re.M), (command, option)


@scene(f"""
{EACH}
	try $command pmuctl $command --nonsense
	try $command-short pmuctl $command --hel
done
try apart pmuctl stat -n --out file true
try joined pmuctl compare a b --form=json
try prefix pmuctl record --no-buildid true
try whole pmuctl stat --null --output --out --repeat=2 true
""")
def options_are_written_in_full(files):
    for command in COMMANDS:
        files.refusal(command, 129, "unknown option --nonsense", f"pmuctl {command} --help")
        files.refusal(f"{command}-short", 129, "write --help in full")
    files.refusal("apart", 129, "unknown option --out; write --output in full")
    files.refusal("joined", 129, "unknown option --form; write --format in full")
    files.refusal("prefix", 129, "perf's option --no-buildid is not offered")
    equal(files.stderr("whole"), "")
    contains(files["--out"], "(2 runs)")


@scene(f"""
full() {{ name=$1; shift; try "$name" sh -c 'exec pmuctl "$@" >/dev/full' - "$@"; }}
{EACH} full $command $command --help; done
full help --help
full events list sw
echo 1,,cs,1,100.00,, >a
full comparison compare a a
try memory prlimit --data=50000000 pmuctl compare a /dev/zero
""")
def a_failure_never_passes_for_an_answer(files):
    for name in *COMMANDS, "help", "events", "comparison":
        files.refusal(name, 255, "standard output: No space left")
    contains(files.stderr("memory", 255), "out of memory")


main(in_guest=False)
