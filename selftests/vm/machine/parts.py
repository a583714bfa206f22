# SPDX-License-Identifier: GPL-2.0
"""Fetch, build and cache what a boot needs: QEMU, a kernel, an initramfs and the module."""

import fcntl
import functools
import hashlib
import lzma
import os
import re
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .spec import KERNELS, MachineError

VM = Path(__file__).resolve().parent.parent
TOP = VM.parent.parent
OUTPUT = (TOP / (os.environ.get("O") or "build")).resolve()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pmuctl"

# Built in, or modules that the initramfs carries.
NEEDED_DRIVERS = {"VIRTIO_PCI": "virtio_pci", "NET_9P_VIRTIO": "9pnet_virtio", "9P_FS": "9p"}
WANTED_DRIVERS = {"X86_MSR": "msr"}
NEEDED_BUILT_IN = ("BLK_DEV_INITRD", "BINFMT_ELF", "DEVTMPFS", "PROC_FS", "SYSFS", "TMPFS", "PCI",
                   "PRINTK", "SERIAL_8250_CONSOLE", "SIGNALFD", "UNIX98_PTYS")


@dataclass(frozen=True)
class Kernel:
    image: Path
    build: Path
    config: Path
    release: str
    modules: Path
    module_list: Path  # names a module under "modules" at the start of each line


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def digest(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]


def identity(path: Path) -> tuple[str, int, int]:
    """Stands for the contents of a file that is too big to read each time."""
    status = path.stat()
    return str(path), status.st_size, status.st_mtime_ns


def _folder_from(script: str, *args: str) -> Path:
    done = subprocess.run([str(VM / script), *args], stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise MachineError(f"{' '.join((script, *args))} failed; "
                           "'make deps FOR=\"build vm\"' installs what it needs")
    return Path(done.stdout.strip())


@functools.cache
def qemu() -> Path:
    """The folder that holds qemu-system-x86_64 and firmware/."""
    return _folder_from("build-qemu")


@functools.cache
def kernel(name: str) -> Kernel:
    if name in KERNELS:
        top = _folder_from("kernel", name)
        return Kernel(top / "vmlinuz", top / "build", top / "config",
                      (top / "release").read_text().strip(),
                      top / "modules", top / "modules/modules.dep")

    tree = Path(name).resolve()
    image = tree / "arch/x86/boot/bzImage"
    if not tree.is_dir():
        raise MachineError(f"'{name}' is neither a folder nor one of {', '.join(KERNELS)}")
    if not image.exists():
        raise MachineError(f"{image} is missing; run 'make bzImage modules' in that tree")
    return Kernel(image, tree, tree / ".config",
                  (tree / "include/config/kernel.release").read_text().strip(),
                  tree, tree / "modules.order")


def _drivers_to_load(linux: Kernel) -> list[str]:
    config = dict(re.findall(r"^CONFIG_(\w+)=([ym])$", linux.config.read_text(), re.M))
    missing = [f"CONFIG_{name}=y" for name in NEEDED_BUILT_IN if config.get(name) != "y"]
    missing += [f"CONFIG_{name}" for name in NEEDED_DRIVERS if name not in config]
    if missing:
        raise MachineError(f"the test machine needs a kernel with {', '.join(missing)}")
    return [module for name, module in (NEEDED_DRIVERS | WANTED_DRIVERS).items()
            if config.get(name) == "m"]


def _read_module(path: Path) -> bytes:
    return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()


def _modules_in_order(linux: Kernel) -> dict[str, bytes]:
    """The drivers, each after those that it depends on."""
    ordered: dict[str, bytes] = {}
    paths: dict[str, Path] = {}

    def add(name: str) -> None:
        name = name.replace("-", "_")
        if name in ordered:
            return
        if name not in paths or not paths[name].exists():
            raise MachineError(f"{linux.modules} lacks the module {name}; run 'make modules' there")
        contents = _read_module(paths[name])
        depends = re.search(rb"depends=([\w,-]*)\0", contents)
        for other in re.findall(r"[\w-]+", depends[1].decode() if depends else ""):
            add(other)
        ordered[name] = contents

    drivers = _drivers_to_load(linux)
    if drivers:
        for line in linux.module_list.read_text().splitlines():
            path = linux.modules / re.sub(r"\.o$", ".ko", line.partition(":")[0])
            paths[path.name.partition(".")[0].replace("-", "_")] = path
    for driver in drivers:
        add(driver)
    return ordered


def _cpio_entry(name: str, mode: int, data: bytes = b"") -> bytes:
    """A file in the "newc" format. As none has a second link, inode numbers do not matter."""
    numbers = (0, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0)
    header = ("070701" + "".join(f"{number:08x}" for number in numbers) + name + "\0").encode()
    return header + bytes(-len(header) % 4) + data + bytes(-len(data) % 4)


def _compile_init(sources: list[Path]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        command = ["gcc", "-O2", "-static", "-s", "-D_GNU_SOURCE", "-o", f"{folder}/init"]
        _quietly(command + [str(path) for path in sources if path.suffix == ".c"],
                 "the guest's init did not compile")
        return Path(folder, "init").read_bytes()


def initramfs(linux: Kernel) -> Path:
    sources = [*sorted(VM.glob("guest/*.[ch]")), VM / "qemu/guest-abi.h",
               TOP / "selftests/common/meter.h"]
    key = digest(identity(linux.image), [source.read_bytes() for source in sources],
                 NEEDED_DRIVERS, WANTED_DRIVERS)
    path = CACHE / "initramfs" / f"{key}.cpio"

    with locked(path.with_suffix(".lock")):
        if not path.exists():
            entries = [_cpio_entry("modules", stat.S_IFDIR | 0o755)]
            entries += [_cpio_entry(f"modules/{number:02}-{name}.ko", stat.S_IFREG | 0o644, data)
                        for number, (name, data) in enumerate(_modules_in_order(linux).items())]
            entries += [_cpio_entry("init", stat.S_IFREG | 0o755, _compile_init(sources)),
                        _cpio_entry("TRAILER!!!", 0)]
            path.with_suffix(".new").write_bytes(b"".join(entries))
            path.with_suffix(".new").rename(path)
    return path


def _quietly(command: list[str], failure: str) -> None:
    # An outer make's job server is out of reach, and its KDIR is not ours.
    env = {name: value for name, value in os.environ.items()
           if name not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "O")}
    done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace", check=False)
    if done.returncode:
        raise MachineError(f"{failure}:\n{done.stdout.rstrip()}")


def module(linux: Kernel) -> Path:
    """Bring pmuctl.ko and the test modules up to date for this kernel."""
    output = os.environ.get("O") or "build"
    with locked(OUTPUT / "module" / f"{linux.release}.lock"):
        _quietly(["make", "-C", str(TOP), f"-j{os.cpu_count()}", "module", f"KDIR={linux.build}",
                  f"O={output}"], f"the module did not build for {linux.release}")
    return OUTPUT / "module" / linux.release / "pmuctl.ko"
