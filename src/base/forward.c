#include "base/forward.h"

#include "base/string.h"

static const struct control *_Atomic other;

void forward_to(const struct control *acting)
{
	other = acting;
}

void (*forward_find(const struct control_export *export))(void)
{
	const struct control *acting = other;

	if (!acting)
		return NULL;
	for (const struct control_export *each = acting->exports; each < acting->exports_end;
	     each++)
		if (string_equal(each->name, export->name))
			return each->function;
	return NULL;
}
