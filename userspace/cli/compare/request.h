/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What compare's command line asks for. */
#ifndef PMUCTL_COMPARE_REQUEST_H
#define PMUCTL_COMPARE_REQUEST_H

#include "measure.h"
#include "saved.h"

enum input_kind {
	INPUT_COMMAND,
	INPUT_FILE,
	INPUT_FOLDER,
};

struct request {
	char **inputs;
	size_t nr_inputs;		/* at least two */
	enum input_kind kind;		/* of them all */
	struct rules rules;		/* with no events yet: measuring may rename them */
	struct method method;
	struct saved_hints hints;
	const char *output;		/* NULL for standard output */
	bool json;
	uint32_t print_flags;
	const char *command_option;	/* one that was given, and makes no sense for files */
};

/* Exits on a bad command line. */
void compare_parse(struct request *request, int argc, char **argv);

#endif
