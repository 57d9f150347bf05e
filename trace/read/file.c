/* Opening and closing. */
#include "trace/read/file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct trace_file *file_create(const char *name)
{
	struct trace_file *file = xcalloc(1, sizeof(*file));
	struct trace_run *run = &file->trace.run;

	file->trace.path = xstrdup(name);
	file->fd = -1;
	run->command = run->host = run->cpu = run->system = "";
	run->recorder = run->options = run->clock = run->reason = run->filters = "";
	trace_crc_init(&file->crc);
	return file;
}

void file_fail(struct trace_file *file, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	file->trace.error = file->trace.error ?: xvasprintf(format, arguments);
	va_end(arguments);
}

static bool check_header(struct trace_file *file, const void *data, size_t size)
{
	struct trace_file_header header = { 0 };
	const char *path = file->trace.path;

	if (!size) {
		file_fail(file, "%s is empty, so it is not a trace\nMake one with `latent record`.",
		          path);
		return false;
	}
	memcpy(&header, data, min(size, sizeof(header)));
	if (!memcmp(&header, ELFMAG, SELFMAG))
		file_fail(file,
		          "%s is a program or a core dump, not a trace\n"
		          "Make a trace with `latent record` or `latent recover`, then read %s.",
		          path, TRACE_DEFAULT_PATH);
	else if (header.magic != TRACE_MAGIC || size < sizeof(header) || !header.version)
		file_fail(file, "%s is not a latent trace\nMake one with `latent record`.", path);
	else if (header.version > TRACE_VERSION)
		file_fail(file,
		          "%s has trace format version %u, and latent %s reads up to version %u\n"
		          "Read it with a newer latent.",
		          path, header.version, LATENT_VERSION, TRACE_VERSION);
	else
		file->trace.version = header.version;
	return file->trace.version;
}

void file_cover(struct trace_file *file, const struct trace_chunk_header *header)
{
	struct trace *trace = &file->trace;
	bool first = !trace->first_ns && !trace->last_ns;

	if (header->type != TRACE_CHUNK_EVENTS || header->first_ns > header->last_ns)
		return;
	trace->first_ns = first ? header->first_ns : min(trace->first_ns, header->first_ns);
	trace->last_ns = max(trace->last_ns, header->last_ns);
}

bool file_within_limit(struct trace_file *file, size_t spent)
{
	if (spent <= TRACE_MEMORY_LIMIT)
		return true;
	file_fail(file,
	          "%s is beyond latent's limits: its names or its open calls take over %zu MiB\n"
	          "Record fewer functions, with -P or -U.",
	          file->trace.path, (size_t)TRACE_MEMORY_LIMIT >> 20);
	return false;
}

/* Takes in the definitions, and leaves only chunks of events in the table. */
static void load(struct trace_file *file)
{
	struct chunk_reader reader = { 0 };
	bool gap = false;
	size_t kept = 0;

	file->in_order_only = file->trace.version == 1;
	chunks_find(file);
	array_for_each(chunk, &file->chunks) {
		struct cursor records;

		if (file->spent > TRACE_MEMORY_LIMIT)
			break;
		gap |= chunk->after_gap;
		if (chunk->header.type == TRACE_CHUNK_EVENTS) {
			file_cover(file, &chunk->header);
			chunk->after_gap = gap;
			file->chunks.items[kept++] = *chunk;
			gap = false;
		} else if (chunk->header.type == TRACE_CHUNK_DEFINITIONS &&
		           (!chunk_read(file, &reader, chunk, &records, 1) ||
		            !records_parse(file, records))) {
			file->trace.damaged_chunks++;
		}
	}
	file->chunks.count = kept;
	chunk_reader_free(&reader);
	if (!file_within_limit(file, file->spent))
		return;
	if (file->trace.damaged_chunks)
		records_lost(file);
	records_finish(file);
}

struct trace *trace_open_memory(const char *name, const void *data, size_t size)
{
	struct trace_file *file = file_create(name);

	file->memory = data;
	file->trace.size = size;
	if (check_header(file, data, size))
		load(file);
	return &file->trace;
}

/* Reading jumps about, so what comes through a pipe is copied to a file without a name. */
static bool spool(struct trace_file *file, FILE *in, const struct trace_file_header *header)
{
	FILE *copy = tmpfile();
	bool good = copy && fwrite(header, sizeof(*header), 1, copy);
	char buffer[BUFSIZ];

	file->trace.size = sizeof(*header);
	while (good && !feof(in) && !ferror(in)) {
		size_t size = fread(buffer, 1, sizeof(buffer), in);

		good = fwrite(buffer, 1, size, copy) == size;
		file->trace.size += size;
	}
	if (good && !ferror(in) && !fflush(copy))
		file->fd = fcntl(fileno(copy), F_DUPFD_CLOEXEC, 0);
	if (file->fd < 0)
		file_fail(file,
		          "cannot copy %s to a temporary file: %m\nSave it, and name that file.",
		          file->trace.path);
	if (copy)
		fclose(copy);
	return file->fd >= 0;
}

static bool adopt(struct trace_file *file, FILE *in)
{
	struct trace_file_header header;
	size_t size = fread(&header, 1, sizeof(header), in);
	struct stat status;

	if (!ferror(in) && !fstat(fileno(in), &status)) {
		if (!check_header(file, &header, size))
			return false;
		if (!S_ISREG(status.st_mode))
			return spool(file, in, &header);
		file->trace.size = (uint64_t)status.st_size;
		file->fd = fcntl(fileno(in), F_DUPFD_CLOEXEC, 0);
	}
	if (file->fd < 0)
		file_fail(file, "cannot read %s: %m\nName a file that `latent record` wrote.",
		          file->trace.path);
	return file->fd >= 0;
}

struct trace *trace_open(const char *path)
{
	bool piped = path && !strcmp(path, "-");
	struct trace_file *file = file_create(piped ? "standard input" : path ?: TRACE_DEFAULT_PATH);
	FILE *in = piped ? stdin : fopen(file->trace.path, "re");

	if (!in)
		file_fail(file, "cannot open %s: %m\n%s", file->trace.path,
		          errno == EACCES ? "A trace is readable only by the user who recorded it."
		                          : "Make a trace with `latent record`, or name one.");
	else if (adopt(file, in))
		load(file);
	if (in && !piped)
		fclose(in);
	return &file->trace;
}

void trace_close(struct trace *trace)
{
	struct trace_file *file;

	if (!trace)
		return;
	file = file_of(trace);
	if (file->live)
		live_free(file->live);
	if (file->fd >= 0)
		close(file->fd);
	records_free(file);
	array_for_each(part, &file->parts)
		trace_close(part->trace);
	array_free(&file->parts);
	array_free(&file->chunks);
	free((char *)trace->path);
	free(trace->error);
	free(file);
}
