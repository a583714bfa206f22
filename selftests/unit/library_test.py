#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The shared library against the headers, and the headers against the compilers."""

import ctypes
import re
import subprocess
import tempfile

from harness import BUILD, SOURCE, equal, main, no_complaints

LIBRARY = BUILD / "lib/libpmuctl.so.1"

INLINE_CALLER = """
#include <pmuctl.h>
int call(struct pmuctl_regions *all, struct pmuctl_region *one, struct pmuctl_reader *reader, uint64_t *raw)
{
    pmuctl_region_switch(all, one);
    pmuctl_region_switch(all, NULL);
    return pmuctl_reader_read_fenced(reader, raw);
}
"""


def test_exports_just_what_the_headers_declare():
    declared = {"pmuctl_thread_token"}
    for header in (SOURCE / "userspace/lib").glob("pmuctl*.h"):
        declared.update(re.findall(r"^\w[\w *]*?\b(pmuctl_\w+)\(", header.read_text(), re.M))
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    exported = set(re.findall(r" [^A] (\w+)@@PMUCTL_", symbols))
    no_complaints(declared ^ exported)
    equal(re.findall(r" [^A] (\w+)$", symbols, re.M), [])


def test_every_reason_has_a_cause_and_a_remedy():
    library = ctypes.CDLL(LIBRARY)
    text = ctypes.create_string_buffer(1024)
    header = (SOURCE / "uapi/pmuctl.h").read_text()
    reasons = re.findall(r"(PMUCTL_REASON_\w+)\s*= ([1-9]\d*)", header)
    lacking = set() if reasons else {"any reason"}
    for name, number in reasons:
        library.pmuctl_explain(int(number), text, ctypes.c_size_t(len(text)))
        if b"this library does not know" in text.value or b"; " not in text.value or len(text.value) >= 512:
            lacking.add(name)
    no_complaints(lacking)


def test_the_version_is_the_release():
    version = ctypes.CDLL(LIBRARY).pmuctl_version
    version.restype = ctypes.c_char_p
    release = re.findall(r'^PACKAGE_VERSION="(.*)"', (SOURCE / "dkms.conf").read_text(), re.M)
    equal([version().decode()], release)


def machine_code(*flags):
    with tempfile.NamedTemporaryFile() as output:
        subprocess.run(["gcc", "-Wall", "-Wextra", "-Werror", f"-I{BUILD}/include",
                        *flags, "-c", "-o", output.name, "-"],
                       input=INLINE_CALLER, text=True, check=True)
        return subprocess.check_output(["objdump", "-dr", output.name]).partition(b".text")[2]


def test_inline_code_is_the_same_in_both_assembler_dialects():
    modes = [("-xc", "-std=c99", "-pedantic", "-O0"), ("-xc", "-O2"), ("-xc++", "-std=c++98", "-O2")]
    no_complaints(" ".join(mode) for mode in modes
                  if machine_code(*mode) != machine_code(*mode, "-masm=intel"))


main(globals())
