#include "interpose/next.h"

#include "module/dynamic.h"

/*
 * dlsym() is not safe where exec is: in a signal handler, or after vfork. The loader's list needs
 * no lock here, since the search ends at libc, and what is loaded at start-up stays.
 */
void *next_find(void *_Atomic *known, const char *name)
{
	const struct link_map *map = _r_debug.r_map;
	void *function = *known;

	if (function)
		return function;
	while (map && map->l_ld != _DYNAMIC)
		map = map->l_next;
	while (map && !function && (map = map->l_next))
		function = dynamic_lookup_section(map->l_ld, map->l_addr, name);
	*known = function;
	return function;
}
