#include "cli/session/untraced.h"

#include <string.h>

#include "cli/base/units.h"
#include "heap/memory.h"

#define MAX_SHOWN 3

static const struct {
	const char *why, *fix;
} reasons[UNTRACED_REASONS] = {
	[UNTRACED_STATIC] = { "is static and lacks the runtime",
	                      "Link it with `latent cc --link-runtime`." },
	[UNTRACED_PRIVILEGED] = { "runs with raised privileges, where the runtime ignores its environment",
	                          "Trace a copy without that privilege, as a user who has it already." },
	[UNTRACED_FOREIGN] = { "is built for another CPU or C library",
	                       "Record it with a latent that is built for the same." },
	[UNTRACED_NO_LIBRARY] = { "was started under another root or user, out of the runtime's reach",
	                          "Run latent record there, or as that user." },
	[UNTRACED_NO_ARENA] = { "was started by another user or in a sandbox, out of the recorder's reach",
	                        "Run latent record there, or as that user." },
	[UNTRACED_LIMITS] = { "was started with too low a limit on memory",
	                      "Raise `ulimit -v` or `ulimit -d`, or ask for a smaller --buffer." },
	[UNTRACED_NESTED] = { "belongs to another recording",
	                      "Its calls are in that one's trace." },
	[UNTRACED_CLEARED] = { "was run by system() or popen() without latent's variables",
	                       "Leave LD_PRELOAD and " SESSION_VARIABLE " in the environment." },
};

static void tell(const struct session_untraced *entry, struct trace_writer *writer, bool show)
{
	char *times =
		entry->times > 1 ? xasprintf(" (%s times)", format_count(entry->times).text) : NULL;
	char *text = xasprintf("%.*s %s%s", (int)sizeof(entry->program), entry->program,
	                       reasons[entry->reason].why, times ?: "");

	trace_writer_note(writer, &(struct trace_note_def){ .kind = TRACE_NOTE_UNTRACED,
	                                                    .subject = (uint32_t)entry->pid,
	                                                    .text = text });
	if (show)
		print_warning("process %d was not traced: %s\n%s", entry->pid, text,
		              reasons[entry->reason].fix);
	free(text);
	free(times);
}

void untraced_tell(const struct session *header, struct trace_writer *writer)
{
	uint32_t beyond = header->untraced_beyond, told = 0;

	for (size_t i = 0; i < SESSION_UNTRACED; i++) {
		struct session_untraced entry;

		memcpy(&entry, &header->untraced[i], sizeof(entry));
		if (entry.times && entry.reason && entry.reason < UNTRACED_REASONS)
			tell(&entry, writer, told++ < MAX_SHOWN);
	}
	if (beyond) {
		char *text = xasprintf("%s further processes were not traced",
		                       format_count(beyond).text);

		trace_writer_note(writer, &(struct trace_note_def){ .kind = TRACE_NOTE_MISSING,
		                                                    .text = text });
		free(text);
	}
	if (told > MAX_SHOWN || beyond)
		print_warning("more processes were not traced: `latent info` lists them");
}
