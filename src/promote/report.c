/* What the sites have learned, for a program or for a person. */
#include <errno.h>

#include "base/forward.h"
#include "base/string.h"
#include "base/sys.h"
#include "promote/internal.h"
#include "symbols/qualified.h"
#include "symbols/table.h"

#define NAME_SIZE 256

struct site_visit {
	int (*visit)(const struct latent_promote_site *site, void *data);
	void *data;
};

struct printer {
	int fd;
	const struct module *module; /* whose symbols are open */
	struct symbols symbols;
	bool has_symbols;
	size_t sites;
};

/* Valid until the next call, which needs the patching lock as this one does. */
static struct latent_promote_site describe(const struct promoter *promoter,
                                           const struct branch *branch)
{
	static struct latent_promote_target targets[LATENT_PROMOTE_MAX_SLOTS];
	static struct cell *nodes[LATENT_PROMOTE_MAX_SLOTS];
	uint64_t signals = promote_lock();
	size_t promoted = branch_promoted(branch, nodes);
	struct latent_promote_site site = {
		.address = branch_site(promoter, branch),
		.is_call = !branch->gate->keeps_flags,
		.backed_off = branch->backed_off,
		.slots = branch_slots(branch),
		.misses = branch->misses,
		.far_misses = branch->far_misses,
		.targets = targets,
	};

	for (size_t i = 0; i < promoted; i++)
		if (nodes[i]->node.linked)
			targets[site.target_count++] =
				(struct latent_promote_target){ (const void *)nodes[i]->node.target,
				                                nodes[i]->node.hits };
	promote_unlock(signals);
	return site;
}

static int visit_sites(void *data)
{
	const struct site_visit *visit = data;

	for_each_module(module) {
		const struct promoter *promoter = module->state[MODULE_PROMOTE];

		if (!promoter || !promoter->awake)
			continue;
		for_each_missed(branch, promoter) {
			struct latent_promote_site site = describe(promoter, branch);
			int result = visit->visit(&site, visit->data);

			if (result)
				return result;
		}
	}
	return 0;
}

int latent_promote_each(int (*visit)(const struct latent_promote_site *site, void *data),
                        void *data)
{
	FORWARD(latent_promote_each, visit, data);
	return visit ? module_run(visit_sites, &(struct site_visit){ visit, data }) : -EINVAL;
}

int promote_print(int fd, const char *format, ...)
{
	char line[2 * NAME_SIZE];
	va_list arguments;

	va_start(arguments, format);

	size_t length = string_vformat(line, sizeof(line), format, arguments);

	va_end(arguments);
	for (size_t done = 0; done < length;) {
		long written = sys(write, fd, line + done, length - done);

		if (written < 0 && written != -EINTR)
			return (int)written;
		done += (size_t)max(written, 0L);
	}
	return 0;
}

static void use_symbols(struct printer *printer, const struct module *module)
{
	if (printer->module == module)
		return;
	if (printer->has_symbols)
		symbols_close(&printer->symbols);
	printer->module = module;
	printer->has_symbols = module && !symbols_open(module, &printer->symbols);
}

/* function, function+0x1c, module+0x41c or 0x7f00000041c. */
static void name_address(struct printer *printer, const void *pointer, char name[NAME_SIZE])
{
	uintptr_t address = (uintptr_t)pointer;
	const struct module *module = module_at(address);
	struct symbol symbol;
	size_t length;

	use_symbols(printer, module);
	if (!module) {
		string_format(name, NAME_SIZE, "%p", pointer);
	} else if (!printer->has_symbols || !symbols_find(&printer->symbols, address, &symbol)) {
		string_format(name, NAME_SIZE, "%s+0x%lx", module_name(module),
		              address - module->bias);
	} else {
		length = qualified_name(symbol.name, name, NAME_SIZE - 1);
		name[length] = '\0';
		if (!length)
			length = string_format(name, NAME_SIZE, "%s", symbol.name);
		if (address != symbol.address)
			string_format(name + length, NAME_SIZE - length, "+0x%lx",
			              address - symbol.address);
	}
}

static int print_target(struct printer *printer, const struct latent_promote_target *target)
{
	char name[NAME_SIZE];

	name_address(printer, target->address, name);
	if (!target->hits && !promote_settings.counting)
		return promote_print(printer->fd, "    %s\n", name);
	return promote_print(printer->fd, "    %s: %lu hits\n", name, target->hits);
}

static int print_site(const struct latent_promote_site *site, void *data)
{
	struct printer *printer = data;
	char name[NAME_SIZE], far[64] = "";

	printer->sites++;
	name_address(printer, site->address, name);
	if (site->far_misses)
		string_format(far, sizeof(far), " (%lu out of reach)", site->far_misses);

	int error = promote_print(
		printer->fd, "%s at %s in %s: %lu misses%s, %zu of %u slots%s\n",
		site->is_call ? "call" : "jump", name, module_name(printer->module), site->misses,
		far, site->target_count, site->slots, site->backed_off ? ", backed off" : "");

	for (size_t i = 0; i < site->target_count && !error; i++)
		error = print_target(printer, &site->targets[i]);
	return error;
}

static int print_sites(void *data)
{
	struct printer *printer = data;
	int error = visit_sites(&(struct site_visit){ print_site, printer });

	use_symbols(printer, NULL);
	for_each_module(module) {
		const struct promoter *promoter = module->state[MODULE_PROMOTE];

		if (!error && promoter && promoter->failed)
			error = promote_print(printer->fd,
			                      "%s cannot learn: its code cannot be written\n",
			                      module_name(module));
	}
	if (!error && !printer->sites)
		error = promote_print(printer->fd, "no site has missed often enough to be seen\n");
	return error;
}

int latent_promote_print(int fd)
{
	FORWARD(latent_promote_print, fd);
	return module_run(print_sites, &(struct printer){ .fd = fd });
}
