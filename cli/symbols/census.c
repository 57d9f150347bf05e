#include "cli/symbols/census.h"

#include <fnmatch.h>

#include "heap/memory.h"
#include "trace/read/name.h"

/* A site follows at most one instruction that marks a branch target. */
#define LANDING_PAD_SIZE 4

/* What start-up files, libgcc, libc_nonshared and the compiler itself put into a module. */
static const char *const never_instrumented[] = {
	"_start",
	"_init",
	"_fini",
	"*register_tm_clones",
	"frame_dummy",
	"call_weak_fn",
	"_dl_relocate_static_pie",
	"atexit",
	"at_quick_exit",
	"pthread_atfork",
	"has_cpu_feature*", /* behind __builtin_cpu_supports() and target_clones */
	"set_cpu_feature*",
	"get_available_features*",
	"*.resolver",
	"__*",
	"latent_*",
	"_ZT[hvcW]*", /* C++ thunks, and the wrappers of thread_local variables */
	"_sub_[ID]_*",
	"_GLOBAL__*",
	"*$plt",
	"*$pltgot",
	"_PROCEDURE_LINKAGE_TABLE_",
};

static bool is_expected_bare(const struct function *function)
{
	if (!function->size || symbol_is_cold_part(function->symbol))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(never_instrumented); i++)
		if (!fnmatch(never_instrumented[i], function->symbol, 0))
			return true;
	return false;
}

enum site_shape census_site_shape(struct binary *binary, uint64_t site)
{
	const struct scanner *scanner = scanner_by_machine(binary_machine(binary));
	struct code code = { .address = site };

	code.bytes = image_rest(binary_image(binary), site, &code.size);
	return scanner && code.bytes ? scanner->site_shape(&code) : SITE_UNKNOWN;
}

static void count_site(struct binary *binary, uint64_t site, struct census *census)
{
	enum site_shape shape = census_site_shape(binary, site);

	if (shape == SITE_UNKNOWN) {
		census->unusable++;
		return;
	}
	census->sites++;
	census->split_nops += shape == SITE_SPLIT_NOPS;
	census->untimed += binary_needs_return_address(binary, site);
}

static bool has_room(struct binary *binary, const struct function *function)
{
	return function->size > LANDING_PAD_SIZE &&
	       (census_site_shape(binary, function->address) != SITE_UNKNOWN ||
	        (function->size > 2 * LANDING_PAD_SIZE &&
	         census_site_shape(binary, function->address + LANDING_PAD_SIZE) != SITE_UNKNOWN));
}

static void count_siteless(struct binary *binary, struct function *function, struct census *census)
{
	size_t seen = census->unlisted + census->bare;

	if (is_expected_bare(function))
		return;
	if (census->sites && has_room(binary, function))
		census->unlisted++;
	else
		census->bare++;
	if (seen < CENSUS_EXAMPLES)
		census->examples[seen] = function_name(function);
}

void census_take(struct binary *binary, struct census *census)
{
	const struct site_section *table = binary_sites(binary);
	struct function *functions;
	size_t count;
	bool *covered;

	*census = (struct census){ 0 };
	if (!table->count)
		return;
	functions = binary_functions(binary, &count);
	covered = xcalloc(count, sizeof *covered);
	for (size_t i = 0; i < table->count; i++) {
		const struct function *function;

		if (!table->sites[i])
			continue;
		function = binary_function_at(binary, table->sites[i]);
		if (function && covered[function - functions])
			continue;
		if (function)
			covered[function - functions] = true;
		count_site(binary, table->sites[i], census);
	}
	for (size_t i = 0; i < count; i++)
		if (!covered[i])
			count_siteless(binary, &functions[i], census);
	free(covered);
}
