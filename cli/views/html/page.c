#include "cli/views/html/view.h"

static const unsigned char html[] = {
#include "page.html.inc"
	0
};

static const unsigned char style[] = {
#include "page.css.inc"
	0
};

/* In the order in which they must run. */
static const unsigned char script[] = {
#include "common.js.inc"

#include "flame.js.inc"

#include "table.js.inc"

#include "detail.js.inc"

#include "timeline.js.inc"

#include "main.js.inc"
	0
};

/* Copies the template up to @marker, which it holds, and returns what follows. */
static const char *copy_until(struct out *out, const char *template, const char *marker)
{
	const char *found = strstr(template, marker);

	out_bytes(out, template, (size_t)(found - template));
	return found + strlen(marker);
}

int view_write_page(struct view_job *job)
{
	const char *rest = copy_until(job->out, (const char *)html, "@STYLE@");

	out_string(job->out, (const char *)style);
	rest = copy_until(job->out, rest, "@DATA@");
	if (view_write_data(job))
		return -1;
	rest = copy_until(job->out, rest, "@SCRIPT@");
	out_string(job->out, (const char *)script);
	out_string(job->out, rest);
	return 0;
}
