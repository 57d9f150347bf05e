#include "record/probe.h"

#include "arch_probe.h"
#include "record/entry.h"
#include "record/lifetime.h"
#include "record/peek.h"
#include "record/recorder.h"
#include "record/tracepoint.h"
#include "record/writers.h"
#include "site/moved.h"

bool ask_probes(struct questions *questions, struct module *module, struct session_request *request)
{
	(void)module;
	if (!recorder.map.config.probes || questions->first == NO_MORE_ENTRIES)
		return false;
	request->total = request->count = 0;
	request->first = (uint32_t)questions->first;
	return true;
}

static bool is_place(int place)
{
	return place == PROBE_NONE || place == PROBE_MODULE || place < ARCH_PROBE_REGISTERS;
}

bool probe_is_sound(const struct module *module, const struct probe *probe)
{
	const ElfW(Phdr) *segment = module_segment(module, module->start + probe->semaphore);

	if (!ARCH_PROBE_REGISTERS || probe->count > LATENT_MAX_ARGUMENTS)
		return false;
	for (uint32_t i = 0; i < probe->count; i++) {
		const struct probe_argument *argument = &probe->arguments[i];

		if (!is_place(argument->base) || !is_place(argument->index) ||
		    argument->shift > 3 || !argument->size || argument->size > sizeof(uint64_t))
			return false;
	}
	return !probe->semaphore || (segment && segment->p_flags & PF_W);
}

static uint64_t value_of(unsigned place, const struct probe_stub *stub, const uint64_t *registers)
{
	if (place == PROBE_MODULE)
		return stub->module_start;
	return place == PROBE_NONE ? 0 : registers[place];
}

static uint64_t widen(uint64_t word, const struct probe_argument *argument)
{
	unsigned spare = 64 - 8U * argument->size;

	word <<= spare;
	return argument->kind == LATENT_KIND_SIGNED ? (uint64_t)((int64_t)word >> spare)
	                                            : word >> spare;
}

/* The program itself never follows an argument's address, so that may be bad. */
static __attribute__((noinline)) void read_arguments(struct hit *hit, const struct probe_stub *stub,
                                                     const uint64_t *registers)
{
	struct peek_line lines[PEEK_LINES];
	struct peeker peeker;

	peeker_init(&peeker, (uintptr_t)registers, false, lines);
	for (uint32_t i = 0; i < hit->count; i++) {
		const struct probe_argument *argument = &stub->probe.arguments[i];
		uint64_t word = value_of(argument->base, stub, registers) +
		                (value_of(argument->index, stub, registers) << argument->shift) +
		                (uint64_t)argument->offset;

		if (argument->indirect && peek(&peeker, &word, word, argument->size)) {
			hit->unreadable |= 1U << i;
			word = 0;
		}
		hit->values[i] = widen(word, argument);
		hit->strings |= (uint32_t)(argument->kind == LATENT_KIND_STRING) << i;
	}
	peeker_finish(&peeker);
}

static void visit(const struct probe_stub *stub, const uint64_t *registers)
{
	WRITER_SECTION();
	uint32_t epoch = recorder.epoch;
	uint32_t id = atomic_load_explicit(&stub->site->function, memory_order_relaxed);
	struct hit hit;

	if (!epoch_is_on(epoch)) {
		record_notice_end();
		return;
	}
	hit.count = stub->probe.count;
	hit.strings = hit.unreadable = 0;
	read_arguments(&hit, stub, registers);
	if (id)
		record_hit(epoch, id, &hit);
}

/* A site has an id for as long as it counts in its semaphore. Other tracers count there too. */
static void set_id(const struct site_table *table, struct site *site, uint32_t id)
{
	uint32_t semaphore = site_probe(table, site)->semaphore;
	int change = !!id - !!atomic_exchange(&site->function, id);

	if (semaphore && change)
		__atomic_fetch_add((uint16_t *)(table->module->start + semaphore), (uint16_t)change,
		                   __ATOMIC_RELAXED);
}

void record_probe(struct site_table *table, struct site *site, uint32_t id)
{
	set_id(table, site, id);
	site_set_recorder(table, site, (site_routine *)visit);
}

void record_no_probes(const struct module *module)
{
	for_each_table(table, module)
		if (table->source == &site_probes)
			for_each_site(site, table)
				set_id(table, site, 0);
}
