#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""When stat cannot count: it says why, and never prints a number for it."""

import re

from harness import between, contains, equal, remark
from scenes import main, scene

WATCHDOG = "/proc/sys/kernel/nmi_watchdog"
HARDWARE = "cycles", "instructions", "branches", "branch-misses"


def only_software_counts(files, name, reason):
    rows = files.rows(name)
    equal({rows[event].value for event in HARDWARE}, {"<not supported>"})
    assert int(rows["page-faults"].value) > 0 and float(rows["task-clock"].value) > 0
    [note] = re.findall("^#.*", files.stderr(name), re.M)
    contains(note, ", ".join(HARDWARE) + ": not supported: ", reason)


@scene("try none pmuctl stat -x, loop; try table pmuctl stat loop")
def without_pmu(files):
    only_software_counts(files, "none", "has no PMU")
    equal(files.stderr("table").count("<not supported>"), 4)


@scene("""
events=instructions:u,cpu_core/event=0xc0/u
try big taskset 1 pmuctl stat -x, -e $events loop 1000000
try both taskset 1 pmuctl stat -x, -e $events sh -c 'loop 1000000; exec taskset 2 loop 3000000'
""")
def unlike_cores(files):
    equal(list(files.counts("big").values()), [2000000, 2000000])
    generic, tied = files.rows("both").values()
    between(int(generic.value), 8000000, 8600000)
    equal((generic.share, tied.value, tied.metric_unit), ("100.00", "<not counted>", "partial count"))
    between(int(tied.metric), 2000000, 2600000)
    between(float(tied.share), 10, 60)
    contains(files.stderr("both"), "cores of another type")


@scene("""
for mode in fault zero still; do
	vmctl set msrs=$mode
	try $mode pmuctl stat -x, loop
	vmctl reset
	rmmod pmuctl && insmod "$PMUCTL_MODULES/pmuctl.ko"
done
try after pmuctl stat -x, -e instructions:u loop 1000
""")
def pmu_that_pretends(files):
    only_software_counts(files, "fault", "registers fault")
    only_software_counts(files, "zero", "hold no value")
    only_software_counts(files, "still", "did not count a known loop")
    equal(files.counts("after"), {"instructions:u": 2000})


@scene("""
frozen() {
	try "$@" -e instructions:u,cs sh -c 'vmctl set freeze=0x70000003f; loop 100000000'
	vmctl reset
}
frozen csv pmuctl stat -x,
frozen table pmuctl stat
""")
def pmu_that_stops(files):
    rows = files.rows("csv")
    equal((rows["instructions:u"].value, rows["instructions:u"].metric_unit),
          ("<not counted>", "invalid"))
    assert rows["cs"].value.isdigit()
    contains(files.stderr("table"), "<invalid>      instructions:u", "invalid: the counter stood still")


@scene("""
attach holder perf -x, -a -e instructions sleep 1000
try refused pmuctl stat -e instructions touch ran
try software pmuctl stat -x, -e faults true
signal TERM holder
finish holder
try ours pmuctl stat -x, -e instructions:u loop 1000
try theirs perf stat -x, -e instructions:u loop 1000
""")
def pmu_held_by_perf(files):
    files.refusal("refused", 255, "in use, probably by perf")
    assert not files.exists("ran")
    assert files.counts("software")["faults"] > 0
    equal(files.counts("ours"), {"instructions:u": 2000})
    equal(files.counts("theirs"), {"instructions:u": 2000})


@scene(f"""
# At its shortest period the watchdog ticks after 10^9 cycles, which the loop outlasts.
ticks() {{
	cat {WATCHDOG} >$1.sysctl
	grep NMI /proc/interrupts >$1.before
	taskset 1 loop 220000000
	grep NMI /proc/interrupts >$1.after
}}
settled() {{ while pgrep -x -r R,S,D pmuctl-watchdog >/dev/null; do sleep 0.1; done; }}
threshold=$(cat /proc/sys/kernel/watchdog_thresh)
echo 1 >/proc/sys/kernel/watchdog_thresh
try stays_off pmuctl stat --pause-watchdog -e instructions cat {WATCHDOG}
cat {WATCHDOG} >stays_off.sysctl
echo 1 >{WATCHDOG}

try refused pmuctl stat -e instructions true
try normal pmuctl stat --pause-watchdog -x, -e instructions:u loop 1000
ticks normal

attach term pmuctl --pause-watchdog -e instructions sleep 1000
cat {WATCHDOG} >during
signal TERM term
finish term
ticks term

attach kill pmuctl --pause-watchdog -a -e instructions
signal KILL kill
finish kill
settled
try kill_held pmuctl stat -e instructions true

attach first pmuctl --pause-watchdog -a -e instructions
attach second pmuctl --pause-watchdog -a -e instructions
attach bystander pmuctl -a -e instructions
tell first stop; finish first
cat {WATCHDOG} >>during
tell second stop; finish second
cat {WATCHDOG} >>during
tell bystander stop; finish bystander
settled
ticks overlap

mode=$(stat -c %a /dev/pmuctl)
chmod 666 /dev/pmuctl
try user as_user ./pmuctl stat --pause-watchdog -e instructions true
try doctor as_user ./pmuctl doctor --pause-watchdog
chmod "$mode" /dev/pmuctl
echo 0 >{WATCHDOG}
echo "$threshold" >/proc/sys/kernel/watchdog_thresh
""")
def pmu_held_by_the_watchdog(files):
    equal(files["stays_off.out"] + files["stays_off.sysctl"], "0\n0\n")
    files.refusal("refused", 255, "NMI watchdog", "sysctl kernel.nmi_watchdog=0", "--pause-watchdog")
    equal(files.counts("normal"), {"instructions:u": 2000})
    contains(files.stderr("term", 143), "instructions")
    equal(files["during"], "0\n0\n0\n")
    files.refusal("kill_held", 255, "NMI watchdog, which is on")
    contains(files.stderr("second"), "will resume when")
    for name in "user", "doctor":
        files.refusal(name, 255, "cannot pause the NMI watchdog", "root")
    for name in "normal", "term", "overlap":
        before, after = (sum(map(int, re.findall(r"\d+", files[f"{name}.{when}"])))
                         for when in ("before", "after"))
        remark(f"{name}: {after - before} NMIs afterwards")
        equal(files[f"{name}.sysctl"], "1\n")
        assert after > before


@scene("""
mode=$(stat -c %a /dev/pmuctl)
chmod 600 /dev/pmuctl
try denied as_user ./pmuctl stat true
chmod 666 /dev/pmuctl
try narrowed as_user ./pmuctl stat -x, -e instructions,branches,faults ./loop 1000
try kernel as_user ./pmuctl stat -e instructions:k true
try wide as_user ./pmuctl stat -a true
try foreign as_user ./pmuctl stat -p 1 true
install -m 4755 loop setuid
try csv as_user ./pmuctl stat -x, -e instructions sh -c './loop 1000000; ./setuid'
try table as_user ./pmuctl stat -e instructions sh -c ./setuid
chmod "$mode" /dev/pmuctl
rmmod pmuctl
try unloaded pmuctl stat touch ran
insmod "$PMUCTL_MODULES/pmuctl.ko"
""")
def pmu_without_privilege(files):
    files.refusal("denied", 255, "/dev/pmuctl", "group")
    counts = files.counts("narrowed")
    equal(list(counts), ["instructions:u", "branches:u", "faults"])
    equal((counts["instructions:u"], counts["branches:u"]), (2000, 1000))
    files.refusal("kernel", 255, "'instructions:k'", "CAP_PERFMON")
    files.refusal("wide", 255, "whole CPUs needs CAP_PERFMON")
    files.refusal("foreign", 255, "another user's")
    row = files.rows("csv")["instructions:u"]
    equal((row.value, row.metric_unit), ("<not counted>", "partial count"))
    between(int(row.metric), 2000000, 3000000)
    contains(files.stderr("table"), "<partial>      instructions:u", "partial: a task ran a set-id")
    files.refusal("unloaded", 255, "not loaded", "modprobe pmuctl")
    assert not files.exists("ran")


main()
