// SPDX-License-Identifier: MIT
/*
 * Sample a command with the library's ring reader, and print each call chain as
 * the kernel's walk found it.
 *
 *	ring_reader EVENT PERIOD COMMAND [ARGUMENT...]
 */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <pmuctl.h>

static void print_sample(const struct pmuctl_sample *sample, unsigned int cpu)
{
	const uint64_t *chains = (const void *)((const char *)sample + sample->header.payload);

	printf("cpu %u thread %u:", cpu, sample->header.tid);
	for (unsigned int i = 0; i < sample->nr_user; i++)
		printf(" %" PRIx64, chains[sample->nr_kernel + i]);
	putchar('\n');
}

/* Returns 0 or a negative errno. */
static int print_samples(struct pmuctl_rings *rings)
{
	const struct pmuctl_record *record;
	uint64_t samples = 0;
	unsigned int cpu;
	int state, got;

	do {
		state = pmuctl_rings_wait(rings, -1);
		if (state < 0 && state != -EINTR)
			return state;
		/* Records may remain when the target has ended, so read once more. */
		while ((got = pmuctl_rings_next(rings, &record, &cpu)) > 0) {
			if (record->type != PMUCTL_RECORD_SAMPLE)
				continue;
			print_sample((const struct pmuctl_sample *)record, cpu);
			samples++;
		}
		if (got < 0)
			return got;
	} while (state < 0 || !(state & PMUCTL_RINGS_ENDED));
	printf("%" PRIu64 " samples, %" PRIu64 " lost, %" PRIu64 " throttled\n", samples,
	       pmuctl_rings_lost_samples(rings), pmuctl_rings_throttled_samples(rings));
	return 0;
}

/* Start a child that stops itself before its exec, so that nothing is missed. */
static pid_t hold_command(char **command)
{
	pid_t child = fork();

	if (child == 0) {
		raise(SIGSTOP);
		execvp(command[0], command);
		perror(command[0]);
		_exit(127);
	}
	if (child < 0 || waitpid(child, NULL, WUNTRACED) < 0) {
		perror("cannot start the command");
		exit(1);
	}
	return child;
}

static struct pmuctl_monitor *open_monitor(const char *name, uint64_t period, pid_t child,
					   struct pmuctl_error *error)
{
	const struct pmuctl_config config = {
		.size = sizeof(config),
		.flags = PMUCTL_CONFIG_INHERIT | PMUCTL_CONFIG_START_ON_EXEC |
			 PMUCTL_CONFIG_USER_CHAIN,
		.target = PMUCTL_TARGET_PROCESS,
		.target_id = child,
		.ring_size = 256 * 1024,
	};
	struct pmuctl_events *events = pmuctl_events_new();
	struct pmuctl_monitor *monitor = NULL;

	if (events && pmuctl_events_add(events, name, PMUCTL_EVENT_SAMPLE, error) > 0) {
		pmuctl_events_at(events, 0)->period = period;
		monitor = pmuctl_open(events, &config, error);
	}
	pmuctl_events_free(events);
	return monitor;
}

int main(int argc, char **argv)
{
	struct pmuctl_error error = { .message = "out of memory" };
	struct pmuctl_monitor *monitor;
	struct pmuctl_rings *rings;
	int result, status;
	pid_t child;

	if (argc < 4) {
		fprintf(stderr, "usage: %s EVENT PERIOD COMMAND [ARGUMENT...]\n", argv[0]);
		return 2;
	}
	child = hold_command(argv + 3);
	monitor = open_monitor(argv[1], strtoull(argv[2], NULL, 10), child, &error);
	rings = monitor ? pmuctl_rings_open(monitor, &error) : NULL;
	kill(child, rings ? SIGCONT : SIGKILL);
	result = rings ? print_samples(rings) : -1;
	if (result)
		fprintf(stderr, "%s\n", rings ? strerror(-result) : error.message);
	pmuctl_rings_close(rings);
	pmuctl_close(monitor);
	return waitpid(child, &status, 0) < 0 || status || result;
}
