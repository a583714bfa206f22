# SPDX-License-Identifier: GPL-2.0
# The test builds it, as a reader would.
not-programs += selftests/manual/words.c
