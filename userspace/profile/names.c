// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "alloc.h"
#include <libiberty/demangle.h>
#include "elfsyms.h"
#include "names.h"
#include "text.h"

#define UNKNOWN		"[unknown]"

/* The names in one binary, or in the code that one process generated. */
struct named_code {
	struct symtab symbols;
	bool loaded;
	uint32_t *frame_by_symbol;	/* 1 + the frame; 0 until it is needed */
	struct intmap frame_by_offset;	/* likewise; the key's low bit marks a return address */
	struct kernel_place place;
	uint64_t base;			/* in @symbols, of the place's start */
	char file[32];			/* of generated code */
};

void names_init(struct names *names)
{
	const struct symbol_sources *sources = names->sources;
	char **dir = names->debug_dirs;

	names->kernel = (struct kernel_symbols){
		.sources = sources, .warn = names->warn, .context = names->context,
	};
	if (sources->debug_dir)
		*dir++ = xstrdup(sources->debug_dir);
	if (sources->binaries.symfs)
		*dir++ = concat(sources->binaries.symfs, "/usr/lib/debug", NULL);
	*dir = xstrdup("/usr/lib/debug");
}

static bool is_interrupt_entry(const char *name)
{
	static const char *const prefixes[] = {
		"asm_exc_", "asm_sysvec_", "asm_common_interrupt", "asm_spurious_interrupt",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static uint32_t intern(struct names *names, struct frame wanted)
{
	char *name = text_printable(wanted.name);
	uint64_t name_hash = intmap_hash_string(name) + wanted.kind;
	uint64_t hash = name_hash + intmap_hash_string(wanted.path) + wanted.start;
	uint32_t first = intmap_get(&names->frame_by_hash, hash).number;
	uint32_t namesake;

	for (uint32_t i = first; i; i = names->frames[i - 1].same_hash) {
		const struct frame *frame = &names->frames[i - 1];

		if (frame->kind == wanted.kind && !strcmp(frame->name, name) &&
		    frame->start == wanted.start && !strcmp(frame->path, wanted.path)) {
			free(name);
			return i - 1;
		}
	}
	namesake = intmap_get(&names->frame_by_name, name_hash).number;
	if (!namesake || strcmp(names->frames[namesake - 1].name, name) != 0) {
		namesake = names->frame_count + 1;
		intmap_set(&names->frame_by_name, name_hash, namesake);
	}
	wanted.namesake = namesake - 1;
	wanted.name = name;
	wanted.interrupts = wanted.kind == FRAME_KERNEL && is_interrupt_entry(name);
	wanted.file = text_printable(wanted.file);
	wanted.same_hash = first;
	names->frames = array_reserve(names->frames, &names->frame_capacity, names->frame_count + 1,
				      sizeof(wanted));
	names->frames[names->frame_count++] = wanted;
	intmap_set(&names->frame_by_hash, hash, names->frame_count);
	return names->frame_count - 1;
}

uint32_t names_label(struct names *names, enum frame_kind kind, const char *text)
{
	return intern(names, (struct frame){
		.name = (char *)text, .file = UNKNOWN, .path = UNKNOWN, .kind = kind,
	});
}

/* A suffix such as "@plt" is no part of the mangled name. */
static char *demangle(const char *symbol)
{
	const char *suffix = strchrnul(symbol, '@');
	char *mangled = xstrndup(symbol, suffix - symbol);
	char *plain = cplus_demangle(mangled, DMGL_AUTO);
	char *name = concat(plain ? plain : mangled, suffix, NULL);

	free(mangled);
	free(plain);
	return name;
}

/* The frame for @symbol, or for @frame.start in a file if that is NULL or has no name. */
static uint32_t make_frame(struct names *names, struct named_code *code,
			   const struct symbol *symbol, struct frame frame)
{
	uint32_t *known = NULL;
	uint32_t index;

	if (symbol) {
		if (!code->frame_by_symbol)
			code->frame_by_symbol = xcalloc(code->symbols.count, sizeof(*known));
		known = &code->frame_by_symbol[symbol - code->symbols.symbols];
		if (*known)
			return *known - 1;
	}
	if (symbol && *symtab_name(&code->symbols, symbol))
		frame.name = demangle(symtab_name(&code->symbols, symbol));
	else
		frame.name = xasprintf("%s+0x%" PRIx64, frame.file, frame.start);
	index = intern(names, frame);
	free(frame.name);
	if (known)
		*known = index + 1;
	return index;
}

/* A line is "START SIZE NAME", in hexadecimal. Of two for one address, the later holds. */
static void read_perf_map(struct symtab *table, const char *path)
{
	int fd = open_regular(path);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	struct intmap by_start = { 0 };
	char *line = NULL;
	size_t room = 0;

	while (file && getline(&line, &room, file) > 0) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16);
		uint64_t size = strtoull(rest, &rest, 16);
		size_t earlier = intmap_get(&by_start, start).number;

		rest[strcspn(rest, "\n")] = '\0';
		if (!size || rest[0] != ' ' || !rest[1])
			continue;
		symtab_add(table, start, size, rest + 1, SYMBOL_GLOBAL);
		if (earlier)
			table->symbols[earlier - 1] = table->symbols[--table->count];
		else
			intmap_set(&by_start, start, table->count);
	}
	intmap_clear(&by_start, NULL);
	free(line);
	if (file)
		fclose(file);
	symtab_finish(table);
}

static uint32_t resolve_generated(struct names *names, uint32_t pid, uint64_t address, bool mapped)
{
	struct named_code *code = intmap_get(&names->generated_by_pid, pid).pointer;
	const struct symbol *symbol;

	if (!code) {
		code = xcalloc(1, sizeof(*code));
		snprintf(code->file, sizeof(code->file), "/tmp/perf-%u.map", pid);
		if (pid)
			read_perf_map(&code->symbols, code->file);
		intmap_set_pointer(&names->generated_by_pid, pid, code);
	}
	symbol = symtab_find(&code->symbols, address);
	if (symbol)
		return make_frame(names, code, symbol, (struct frame){
			.file = (char *)lbasename(code->file), .path = code->file,
			.kind = FRAME_GENERATED,
		});
	if (!mapped)
		return names_label(names, FRAME_UNKNOWN, UNKNOWN);
	return intern(names, (struct frame){
		.name = "[generated code]", .file = "[anonymous]", .path = "[anonymous]",
		.kind = FRAME_GENERATED,
	});
}

static struct named_code *code_of(struct names *names, const struct binary *binary)
{
	size_t known = names->by_binary_count;

	if (binary->index >= known) {
		names->by_binary = array_reserve(names->by_binary, &names->by_binary_count,
						 binary->index + 1, sizeof(struct named_code *));
		while (known < names->by_binary_count)
			names->by_binary[known++] = NULL;
	}
	if (!names->by_binary[binary->index])
		names->by_binary[binary->index] = xcalloc(1, sizeof(struct named_code));
	return names->by_binary[binary->index];
}

void names_place_kernel(struct names *names, const struct binary *binary,
			const struct kernel_place *place)
{
	struct named_code *code = code_of(names, binary);

	if (place->note.magic || !code->place.note.magic)
		code->place = *place;
	if (binary->kind == BINARY_KERNEL)
		names->kernel.kernel = *place;
}

static void warn_unopened(const struct names *names, const struct binary *binary)
{
	const char *why = "the file is not the one that was recorded";
	const char *remedy = "give --symfs a folder that has the recorded one";
	char *message;

	if (binary->state == BINARY_UNIDENTIFIED) {
		why = "the profile has neither its build id nor its inode";
		remedy = "record again";
	} else if (binary->kind == BINARY_VDSO) {
		why = "it belongs to another kernel or to a 32-bit program";
		remedy = "report on the recorded kernel, with its vdso files installed";
	} else if (binary->state == BINARY_MISSING) {
		why = binary->error == ENOEXEC ? "it is not an ELF file" : strerror(binary->error);
	}
	message = xasprintf("no names for %s: %s; %s", binary->path, why, remedy);
	names->warn(message, names->context);
	free(message);
}

static bool in_kernel(const struct binary *binary)
{
	return binary->kind == BINARY_KERNEL || binary->kind == BINARY_MODULE;
}

static void load(struct names *names, struct named_code *code, struct binary *binary)
{
	code->loaded = true;
	if (in_kernel(binary)) {
		code->base = kernel_symbols_load(&names->kernel, binary, &code->place,
						 &code->symbols);
	} else if (binary_open(binary, &names->sources->binaries)) {
		elfsyms_load(&code->symbols, binary, names->debug_dirs);
		elf_file_close(&binary->file);
	} else {
		warn_unopened(names, binary);
	}
}

static uint32_t resolve_offset(struct names *names, struct named_code *code, struct binary *binary,
			       uint64_t offset, bool returns)
{
	struct frame frame = {
		.file = (char *)binary_name(binary), .path = binary->path, .start = offset,
		.kind = in_kernel(binary) ? FRAME_KERNEL : FRAME_USER,
	};
	const struct symbol *symbol = NULL;
	char module[KERNEL_NAME_SIZE];
	uint64_t address;

	if (!code->loaded)
		load(names, code, binary);
	if (binary->kind == BINARY_MODULE) {
		kernel_module_name(binary->path, module);
		frame.file = module;
	}
	address = code->base + offset;
	if (in_kernel(binary) || binary_address(binary, offset, &address)) {
		symbol = symtab_find(&code->symbols, address - returns);
		/* A signal handler returns to the first instruction of a function. */
		if (returns && (!symbol || !*symtab_name(&code->symbols, symbol))) {
			const struct symbol *next = symtab_find(&code->symbols, address);

			if (next && (!symbol || symbol->start + 1 == address))
				symbol = next;
		}
	}
	if (symbol)
		frame.start -= address - symbol->start;
	return make_frame(names, code, symbol, frame);
}

/* Some compilers, such as .NET's, put their output in a memory file. */
static bool is_generated(const struct binary *binary)
{
	return binary->kind == BINARY_ANONYMOUS ||
	       (!binary->id.build_id.size && !strncmp(binary->path, "/memfd:", strlen("/memfd:")));
}

uint32_t names_resolve(struct names *names, const struct mapping *mapping, uint32_t pid,
		       uint64_t address, bool returns)
{
	struct named_code *code;
	uint64_t offset, key, known;

	if (!mapping || is_generated(mapping->binary))
		return resolve_generated(names, pid, address - returns, mapping);
	code = code_of(names, mapping->binary);
	offset = address - mapping->start + mapping->offset;
	key = offset << 1 | returns;
	known = intmap_get(&code->frame_by_offset, key).number;
	if (!known) {
		known = 1 + resolve_offset(names, code, mapping->binary, offset, returns);
		intmap_set(&code->frame_by_offset, key, known);
	}
	return known - 1;
}

static void free_code(void *pointer)
{
	struct named_code *code = pointer;

	symtab_clear(&code->symbols);
	intmap_clear(&code->frame_by_offset, NULL);
	free(code->frame_by_symbol);
	free(code);
}

void names_clear(struct names *names)
{
	for (size_t i = 0; i < names->frame_count; i++) {
		free(names->frames[i].name);
		free(names->frames[i].file);
	}
	for (size_t i = 0; i < names->by_binary_count; i++)
		if (names->by_binary[i])
			free_code(names->by_binary[i]);
	for (char **dir = names->debug_dirs; *dir; dir++)
		free(*dir);
	free(names->frames);
	free(names->by_binary);
	intmap_clear(&names->frame_by_hash, NULL);
	intmap_clear(&names->frame_by_name, NULL);
	intmap_clear(&names->generated_by_pid, free_code);
	kernel_symbols_clear(&names->kernel);
	binaries_clear(&names->binaries);
}
