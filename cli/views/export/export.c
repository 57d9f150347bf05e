#include "cli/views/export/export.h"

#include "cli/analysis/calltree.h"

int export_read_tree(struct export_job *job, struct calltree *tree)
{
	if (calltree_read(tree, job->trace, &job->filter, job->paths))
		return -1;
	if (calltree_flatten(tree, EXPORT_PATH_DEPTH))
		print_notice("calls more than %d deep are listed side by side under '%s'",
		             EXPORT_PATH_DEPTH, calltree_name(job->trace, CALLTREE_DEEPER));
	return 0;
}
