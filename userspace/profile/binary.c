// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "alloc.h"
#include "binary.h"

#define NS_PER_SECOND	1000000000LL
#define VDSO_SIZE_MAX	(1 << 20)

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static enum binary_kind kind_of(const char *path, bool kernel)
{
	if (kernel)
		return starts_with(path, PERFDATA_KERNEL_NAME) ? BINARY_KERNEL : BINARY_MODULE;
	if (!strcmp(path, PERFDATA_VDSO_NAME))
		return BINARY_VDSO;
	if (path[0] != '/' || starts_with(path, "//anon") || starts_with(path, "/dev/zero") ||
	    starts_with(path, "/anon_hugepage") || starts_with(path, "/SYSV"))
		return BINARY_ANONYMOUS;
	return BINARY_FILE;
}

static uint64_t hash_key(const char *path, const struct file_id *id)
{
	uint64_t build_id;

	memcpy(&build_id, id->build_id.bytes, sizeof(build_id));
	return intmap_hash_string(path) + build_id + id->inode + (id->generation << 32) +
	       id->modified;
}

static bool same_key(const struct file_id *a, const struct file_id *b)
{
	return !memcmp(&a->build_id, &b->build_id, sizeof(a->build_id)) && a->major == b->major &&
	       a->minor == b->minor && a->inode == b->inode && a->generation == b->generation &&
	       a->modified == b->modified;
}

static struct binary *add(struct binaries *binaries, const char *path, const struct file_id *id,
			  enum binary_kind kind)
{
	struct binary *binary = xcalloc(1, sizeof(*binary));
	uint64_t hash = hash_key(path, id);

	binary->path = xstrdup(path);
	binary->kind = kind;
	binary->id = *id;
	binary->key = *id;
	binary->index = binaries->count;
	binary->same_hash = intmap_get(&binaries->by_key, hash).pointer;
	intmap_set_pointer(&binaries->by_key, hash, binary);
	binaries->all = array_reserve(binaries->all, &binaries->capacity, binaries->count + 1,
				      sizeof(struct binary *));
	binaries->all[binaries->count++] = binary;
	return binary;
}

struct binary *binaries_get(struct binaries *binaries, const char *path, const struct file_id *id,
			    bool kernel)
{
	struct binary *binary = intmap_get(&binaries->by_key, hash_key(path, id)).pointer;
	enum binary_kind kind = kind_of(path, kernel);

	for (; binary; binary = binary->same_hash)
		if (binary->kind == kind && same_key(&binary->key, id) &&
		    !strcmp(binary->path, path))
			return binary;
	return add(binaries, path, id, kind);
}

/* Make @file, which has been checked, the contents of @binary. */
static void adopt(struct binary *binary, const struct elf_file *file)
{
	size_t capacity = 0;
	GElf_Phdr header;

	binary->file = *file;
	binary->id.build_id = file->build_id;
	binary->state = BINARY_OPEN;
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		binary->segments = array_reserve(binary->segments, &capacity,
						 binary->segment_count + 1,
						 sizeof(*binary->segments));
		binary->segments[binary->segment_count++] = (struct binary_segment){
			.offset = header.p_offset,
			.size = header.p_filesz,
			.address = header.p_vaddr,
			.executable = header.p_flags & PF_X,
		};
	}
}

static int64_t nanoseconds(const struct timespec *time)
{
	return (int64_t)((uint64_t)time->tv_sec * NS_PER_SECOND + time->tv_nsec);
}

static bool unchanged(const struct file_id *id, int64_t modified, int64_t since)
{
	struct timespec now;

	if (id->modified)
		return modified == id->modified;
	/* A time in the future comes from a file server's clock, and proves nothing. */
	clock_gettime(CLOCK_REALTIME, &now);
	return !since || modified <= since || modified > nanoseconds(&now);
}

static void try_path(struct binary *binary, const char *path, int64_t unchanged_since)
{
	struct elf_file file;
	struct stat status;
	int error = elf_file_open(&file, path);
	bool same;

	if (error) {
		if (binary->state == BINARY_MISSING && binary->error == ENOENT)
			binary->error = -error;
		return;
	}
	if (fstat(file.fd, &status))
		same = false;
	else if (binary->id.build_id.size)
		same = build_id_equal(&binary->id.build_id, &file.build_id);
	else
		same = elf_file_is_inode(&file, &binary->id) &&
		       unchanged(&binary->id, nanoseconds(&status.st_mtim), unchanged_since);
	if (!same) {
		binary->state = BINARY_CHANGED;
		elf_file_close(&file);
		return;
	}
	adopt(binary, &file);
}

/* Try the path that @format makes, unless the binary is open already. */
static void ATTRIBUTE_PRINTF(3, 4) try(struct binary *binary, int64_t unchanged_since,
				       const char *format, ...)
{
	va_list arguments;
	char *path;

	if (binary->state == BINARY_OPEN)
		return;
	va_start(arguments, format);
	path = xvasprintf(format, arguments);
	va_end(arguments);
	try_path(binary, path, unchanged_since);
	free(path);
}

/* Every 64-bit process has the same vdso as ours. */
static int open_own_vdso(struct elf_file *file)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel passes it */
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	size_t size;

	if (!header)
		return -ENOENT;
	size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return elf_file_open_image(file, xmemdup(header, size, size), size);
}

static int open_vdso_of(struct elf_file *file, const struct live_mapping *mapping)
{
	size_t size = mapping->end - mapping->start;
	char path[32];
	ssize_t got;
	void *image;
	int fd;

	if (mapping->start > UINT32_MAX)
		return open_own_vdso(file);
	snprintf(path, sizeof(path), "/proc/%u/mem", mapping->pid);
	fd = size <= VDSO_SIZE_MAX ? open_regular(path) : -ENOEXEC;
	if (fd < 0)
		return fd;
	image = xmalloc(size);
	got = pread(fd, image, size, (off_t)mapping->start);
	close(fd);
	return elf_file_open_image(file, image, got > 0 ? got : 0);
}

static int64_t modified_now(const struct live_mapping *mapping)
{
	char path[PATH_MAX + 32];
	struct stat status;

	snprintf(path, sizeof(path), "/proc/%u/root%s", mapping->pid, mapping->path);
	if ((stat(path, &status) && stat(mapping->path, &status)) ||
	    status.st_ino != mapping->id.inode)
		return 0;
	return nanoseconds(&status.st_mtim);
}

struct binary *binaries_open_mapped(struct binaries *binaries, const struct live_mapping *mapping)
{
	enum binary_kind kind = kind_of(mapping->path, false);
	struct file_id id = mapping->id;
	struct binary *binary;
	struct elf_file file;

	/* 32-bit processes have a vdso of their own under the same name. */
	if (kind == BINARY_VDSO)
		id = (struct file_id){ .minor = mapping->start <= UINT32_MAX };
	else if (kind == BINARY_ANONYMOUS)
		id.modified = 0;
	else if (!id.modified)
		id.modified = modified_now(mapping);
	binary = binaries_get(binaries, mapping->path, &id, false);
	if (kind == BINARY_ANONYMOUS || binary->state == BINARY_OPEN)
		return binary;

	binary->state = BINARY_MISSING;
	binary->error = ENOENT;
	if (binary->kind == BINARY_FILE) {
		try(binary, 0, "%s", mapping->path);
		try(binary, 0, "/proc/%u/root%s", mapping->pid, mapping->path);
		try(binary, 0, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
		    mapping->start, mapping->end);
		try(binary, 0, "/proc/%u/exe", mapping->pid);
	} else if (!open_vdso_of(&file, mapping)) {
		adopt(binary, &file);
	}
	if (binary->state == BINARY_OPEN) {
		binary->cfi = dwarf_getcfi_elf(binary->file.elf);
		if (binaries->opened)
			binaries->opened(binary, binaries->context);
		elf_file_detach(&binary->file);
	}
	return binary;
}

static void try_vdso(struct binary *binary, const struct binary_search *search, const char *root)
{
	struct elf_file file;

	if (!open_own_vdso(&file)) {
		if (build_id_equal(&file.build_id, &binary->id.build_id)) {
			adopt(binary, &file);
			return;
		}
		elf_file_close(&file);
		binary->state = BINARY_CHANGED;
	}
	if (search->release) {
		try(binary, 0, "%s/lib/modules/%s/vdso/vdso64.so", root, search->release);
		try(binary, 0, "%s/lib/modules/%s/vdso/vdso32.so", root, search->release);
	}
}

bool binary_open(struct binary *binary, const struct binary_search *search)
{
	const char *root = search->symfs ? search->symfs : "";
	const char *deleted = strstr(binary->path, " (deleted)");
	size_t length = deleted ? (size_t)(deleted - binary->path) : strlen(binary->path);
	const char *name = binary_name(binary);
	const char *home = getenv("HOME");
	char id[BUILD_ID_TEXT_SIZE];

	if (binary->state != BINARY_UNOPENED)
		return binary->state == BINARY_OPEN;
	if (!binary->id.build_id.size && !binary->id.inode) {
		binary->state = BINARY_UNIDENTIFIED;
		return false;
	}
	binary->state = BINARY_MISSING;
	binary->error = ENOENT;
	if (binary->kind == BINARY_VDSO) {
		try_vdso(binary, search, root);
	} else {
		if (search->symfs) {
			try(binary, search->recorded_at, "%s%.*s", root, (int)length, binary->path);
			try(binary, search->recorded_at, "%s/%.*s", root,
			    (int)(length - (name - binary->path)), name);
		}
		try(binary, search->recorded_at, "%.*s", (int)length, binary->path);
	}
	/* perf keeps a copy of each file that it has profiled. */
	if (home && binary->id.build_id.size) {
		build_id_text(&binary->id.build_id, id);
		try(binary, 0, "%s/.debug/.build-id/%.2s/%s/%s", home, id, id + 2,
		    binary->kind == BINARY_VDSO ? "vdso" : "elf");
	}
	return binary->state == BINARY_OPEN;
}

bool binary_address(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	bool found = false;

	/* Segments may share bytes of the file; code runs from the executable one. */
	for (size_t i = 0; i < binary->segment_count; i++) {
		const struct binary_segment *segment = &binary->segments[i];

		if (offset - segment->offset >= segment->size)
			continue;
		*address = offset - segment->offset + segment->address;
		found = true;
		if (segment->executable)
			break;
	}
	return found;
}

const char *binary_name(const struct binary *binary)
{
	if (binary->kind == BINARY_KERNEL)
		return PERFDATA_KERNEL_NAME;
	if (binary->kind == BINARY_ANONYMOUS)
		return "[anonymous]";
	return lbasename(binary->path);
}

void binaries_clear(struct binaries *binaries)
{
	for (size_t i = 0; i < binaries->count; i++) {
		struct binary *binary = binaries->all[i];

		if (binary->cfi)
			dwarf_cfi_end(binary->cfi);
		elf_file_close(&binary->file);
		free(binary->segments);
		free(binary->path);
		free(binary);
	}
	free(binaries->all);
	intmap_clear(&binaries->by_key, NULL);
	*binaries = (struct binaries){ 0 };
}
