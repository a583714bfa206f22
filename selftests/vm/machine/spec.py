# SPDX-License-Identifier: GPL-2.0
"""Which machine to run: the options that "run" and the plan files share."""

import argparse
from dataclasses import dataclass, fields

KERNELS = ("6.12", "6.1", "rt", "debug", "nokprobes")
CLOCKS = ("instructions", "parallel")

# Skylake and Zen are CPUs whose event names libpfm knows. Models 151 and 221
# are Alder Lake and Clearwater Forest.
CPU_OF_SHAPE = {
    "intel1": "Skylake-Client",
    "intel2": "Skylake-Client",
    "intel5-hybrid": "Skylake-Client,model=151",
    "intel6": "Skylake-Client,model=221",
    "amd-legacy": "EPYC",
    "amd-ext": "EPYC-Rome",
    "amd-v2": "EPYC-Genoa",
    "none": "Skylake-Client",
}


class MachineError(Exception):
    """The machine could not be prepared or started. The text is for the user."""


@dataclass(frozen=True)
class Machine:
    """Commands that ask for equal machines can share a boot."""

    kernel: str = KERNELS[0]
    pmu: str = "intel2"
    cpu: str = ""
    cpus: int = 2
    memory: int = 1024
    clock: str = CLOCKS[0]
    append: str = ""
    module: bool = True
    kvm: bool = False
    fresh: bool = False

    @property
    def shape(self) -> str:
        return self.pmu.partition(",")[0]

    @property
    def exact(self) -> bool:
        """Whether a count of instructions is the number that the program ran."""
        return not self.kvm and not {"extra", "extra=1"} & set(self.pmu.split(","))

    def __str__(self) -> str:
        words = [self.kernel, "kvm" if self.kvm else self.pmu]
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name not in ("kernel", "pmu", "kvm") and value != field.default:
                words.append(f"{field.name}={int(value) if isinstance(value, bool) else value}")
        return " ".join(words)


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the options from which from_options() makes a Machine."""
    add = parser.add_argument
    add("--kernel", metavar="NAME|TREE",
        help=f"{', '.join(KERNELS)}, or a built kernel tree (default {Machine.kernel})")
    add("--pmu", metavar="SHAPE[,OPTION=VALUE...]",
        help=f"{', '.join(CPU_OF_SHAPE)} (default {Machine.pmu})")
    add("--cpu", metavar="MODEL", help="as for QEMU's -cpu (default: one that suits the shape)")
    add("--cpus", metavar="N", type=int, help=f"how many CPUs (default {Machine.cpus})")
    add("--memory", metavar="MIB", type=int, help=f"how much memory (default {Machine.memory})")
    add("--clock", choices=CLOCKS,
        help="an instruction is a nanosecond (the default), or CPUs run side by side in real time")
    add("--append", metavar="ARGS", help="more for the kernel's command line")
    add("--no-module", dest="module", action="store_false", default=None,
        help="neither build nor load pmuctl.ko")
    add("--kvm", action="store_true", default=None, help="use the host's CPU and its real PMU")
    add("--fresh", action="store_true", default=None,
        help="boot anew, with a new KASLR offset, and do not use a saved boot")


def from_options(options: argparse.Namespace) -> Machine:
    given = {field.name: getattr(options, field.name) for field in fields(Machine)}
    machine = Machine(**{name: value for name, value in given.items() if value is not None})

    if machine.shape not in CPU_OF_SHAPE:
        raise MachineError(f"there is no PMU shape '{machine.shape}'; "
                           f"choose from {', '.join(CPU_OF_SHAPE)}")
    if not 1 <= machine.cpus <= 64:
        raise MachineError("--cpus must be from 1 to 64")
    if machine.kvm and (options.pmu or options.clock):
        raise MachineError("--kvm uses the host's PMU and clock; leave out --pmu and --clock")
    return machine
