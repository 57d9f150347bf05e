#include "cli/views/html/fold.h"
#include "cli/views/html/part.h"
#include "cli/views/html/summary.h"

#define PAGE_SIZE_LIMIT 9990000

static const unsigned char html[] = {
#include "page.html.inc"
	0
};

static const unsigned char style[] = {
#include "page.css.inc"
	0
};

static const struct script_module {
	const char *name;
	const unsigned char *text;
} modules[] = {
#include "modules.inc"
};

/* Copies the template up to @marker, which it holds, and returns what follows. */
static const char *copy_until(struct out *out, const char *template, const char *marker)
{
	const char *found = strstr(template, marker);

	out_bytes(out, template, (size_t)(found - template));
	return found + strlen(marker);
}

/* An import map of data: URLs lets one file hold many modules. */
static void write_modules(struct out *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		json_item(out, i);
		out_printf(out, "\n\"%s\":\"data:text/javascript;base64,", modules[i].name);
		out_base64(out, modules[i].text, strlen((const char *)modules[i].text));
		out_char(out, '"');
	}
}

static int write_parts(const struct view_job *job)
{
	struct summary summary = { 0 };
	int failed = summary_write(&summary, job);

	if (!failed)
		failed = fold_write_timeline(job, &summary,
		                             PAGE_SIZE_LIMIT - out_position(job->out));
	array_free(&summary.rows);
	return failed;
}

int view_write_page(const struct view_job *job)
{
	const char *rest = copy_until(job->out, (const char *)html, "@STYLE@");

	out_string(job->out, (const char *)style);
	rest = copy_until(job->out, rest, "@MODULES@");
	write_modules(job->out);
	rest = copy_until(job->out, rest, "@PARTS@");
	if (write_parts(job))
		return -1;
	out_string(job->out, rest);
	return 0;
}
