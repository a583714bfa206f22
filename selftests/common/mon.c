// SPDX-License-Identifier: GPL-2.0
/* Monitors through the raw ioctls. */
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "mon.h"
#include "system.h"

int open_device(void)
{
	return must(open(PMUCTL_DEVICE, O_RDWR | O_CLOEXEC));
}

struct pmuctl_info device_info(int cpu)
{
	struct pmuctl_info info = { .size = sizeof(info), .cpu = cpu };
	int fd = open_device();

	must(ioctl(fd, PMUCTL_IOC_INFO, &info));
	close(fd);
	return info;
}

bool pmu_is_held(void)
{
	return device_info(-1).flags & PMUCTL_INFO_HELD;
}

uint32_t general_counters(int cpu)
{
	struct pmuctl_info info = device_info(cpu);

	return info.counters & ~info.firmware_counters & ~info.dead_counters;
}

void mon_init(struct mon *mon, enum pmuctl_target target, int id, uint32_t flags)
{
	*mon = (struct mon){
		.fd = open_device(),
		.config = {
			.size = sizeof(mon->config),
			.flags = flags,
			.target = target,
			.target_id = id,
			.events = (uintptr_t)mon->events,
			.event_size = sizeof(*mon->events),
		},
	};
}

void mon_choose_cpu(struct mon *mon, int cpu)
{
	CPU_SET(cpu, &mon->cpus);
	mon->config.cpus = (uintptr_t)&mon->cpus;
	mon->config.cpus_size = sizeof(mon->cpus);
}

struct pmuctl_event *mon_add(struct mon *mon, enum pmuctl_event_type type, uint64_t config,
			     uint32_t flags)
{
	struct pmuctl_event *event = &mon->events[mon->config.nr_events];

	if (mon->config.nr_events++ == MON_MAX_EVENTS)
		fatal("a test's monitor has too many events");
	*event = (struct pmuctl_event){ .type = type, .config = config, .flags = flags };
	return event;
}

struct pmuctl_event *mon_add_generic(struct mon *mon, enum pmuctl_generic event, uint32_t flags)
{
	return mon_add(mon, PMUCTL_TYPE_GENERIC, event, flags);
}

struct pmuctl_event *mon_add_software(struct mon *mon, enum pmuctl_software event)
{
	return mon_add(mon, PMUCTL_TYPE_SOFTWARE, event, 0);
}

void mon_add_loop_events(struct mon *mon)
{
	mon_add_generic(mon, PMUCTL_INSTRUCTIONS, USER_ONLY);
	mon_add_generic(mon, PMUCTL_BRANCHES, USER_ONLY);
}

void mon_add_four_events(struct mon *mon)
{
	mon_add_loop_events(mon);
	mon_add_generic(mon, PMUCTL_CYCLES, USER_ONLY);
	mon_add_generic(mon, PMUCTL_BRANCH_MISSES, USER_ONLY);
}

int mon_try_configure(struct mon *mon)
{
	return error_of(ioctl(mon->fd, PMUCTL_IOC_CONFIGURE, &mon->config));
}

void mon_configure(struct mon *mon)
{
	int error = mon_try_configure(mon);

	if (error)
		fatal("configure: %s, reason %u, event %d", strerror(error), mon->config.reason,
		      mon->config.bad_event);
}

void mon_open_loop(struct mon *mon, enum pmuctl_target target, int id, uint32_t flags)
{
	mon_init(mon, target, id, flags);
	mon_add_loop_events(mon);
	mon_configure(mon);
}

void mon_start(struct mon *mon)
{
	must(ioctl(mon->fd, PMUCTL_IOC_START, 0));
}

void mon_stop(struct mon *mon)
{
	must(ioctl(mon->fd, PMUCTL_IOC_STOP, 0));
}

void mon_reset(struct mon *mon)
{
	must(ioctl(mon->fd, PMUCTL_IOC_RESET, 0));
}

struct pmuctl_count *mon_read(struct mon *mon)
{
	struct pmuctl_read request = {
		.size = sizeof(request),
		.counts = (uintptr_t)mon->counts,
		.nr_counts = mon->config.nr_events,
		.count_size = sizeof(*mon->counts),
	};

	must(ioctl(mon->fd, PMUCTL_IOC_READ, &request));
	return mon->counts;
}

uint32_t mon_read_rows(struct mon *mon, enum pmuctl_rows kind, struct pmuctl_row *rows,
		       struct pmuctl_count *counts, uint32_t max_rows)
{
	struct pmuctl_read_rows request = {
		.size = sizeof(request),
		.kind = kind,
		.max_rows = max_rows,
		.rows = (uintptr_t)rows,
		.counts = (uintptr_t)counts,
		.row_size = sizeof(*rows),
		.count_size = sizeof(*counts),
	};

	must(ioctl(mon->fd, PMUCTL_IOC_READ_ROWS, &request));
	if (request.result & PMUCTL_ROWS_INCOMPLETE)
		fatal("some rows are missing");
	return request.nr_rows;
}

int mon_poll(struct mon *mon, int timeout_ms)
{
	struct pollfd watched = { .fd = mon->fd, .events = POLLIN };

	must(TEMP_FAILURE_RETRY(poll(&watched, 1, timeout_ms)));
	return watched.revents;
}

void mon_close(struct mon *mon)
{
	must(close(mon->fd));
	mon->fd = -1;
}
