/* Folded stacks: "main;parse;lex 1200", a line for each path. */
#include "cli/analysis/calltree.h"
#include "cli/base/text.h"
#include "cli/views/export/export.h"

/* There are no escapes: a semicolon would split a name, and a last number pass for a weight. */
static char *frame_text(const char *name)
{
	char *text = text_printable(name), *space = strrchr(text, ' ');

	for (char *at = text; (at = strchr(at, ';'));)
		*at = ':';
	if (space && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	return text;
}

static uint64_t weight_of(const struct calltree_node *node, enum export_weight weight)
{
	if (weight == EXPORT_WEIGHT_CALLS)
		return node->calls;
	if (weight == EXPORT_WEIGHT_OVERHEAD)
		return node->overhead_ns;
	return weight == EXPORT_WEIGHT_OFF_CPU ? node->off_cpu_ns : node->self_ns;
}

static void write_paths(struct export_job *job, const struct calltree *tree)
{
	ARRAY(char) path = { 0 };
	ARRAY(size_t) lengths = { 0 }; /* of the path down to each depth, with its last semicolon */
	uint32_t at = CALLTREE_ROOT, depth = 0;

	while ((at = calltree_next(tree, at, true, &depth))) {
		const struct calltree_node *node = &tree->nodes.items[at];
		char *frame = frame_text(calltree_name(job->trace, node->function));
		size_t start = *array_at(&lengths, depth - 1), end = start + strlen(frame);
		uint64_t weight = weight_of(node, job->weight);

		array_reserve(&path, end + 1);
		*stpcpy(path.items + start, frame) = ';';
		*array_at(&lengths, depth) = end + 1;
		free(frame);
		if (!weight)
			continue;
		out_bytes(job->out, path.items, end);
		out_char(job->out, ' ');
		out_u64(job->out, weight);
		out_char(job->out, '\n');
	}
	array_free(&path);
	array_free(&lengths);
}

int export_folded(struct export_job *job)
{
	struct calltree tree;
	int failed;

	if (job->weight == EXPORT_WEIGHT_OFF_CPU && !job->trace->run.off_cpu) {
		print_error("%s has no record of time off the CPU; use another --weight",
		            job->trace->path);
		return -1;
	}
	failed = export_read_tree(job, &tree);
	if (!failed)
		write_paths(job, &tree);
	calltree_free(&tree);
	return failed;
}
