#include "record/edge_code.h"

#include "arch_edge.h"

#if EDGE_CODE_SIZE
#include "arch_edge_code.h"
#include "arch_record.h"
#include "base/memory.h"
#include "base/reserve.h"
#include "record/clock.h"
#include "record/ring.h"
#include "text/code.h"
#include "text/space.h"

/* Each further edge of a function makes the calls of those after it dearer. */
#define EDGES_OF_SITE 3
/* An edge with so many of the samples in a period has taken longer than making its code does. */
#define HOT_SAMPLES 8
#define PERIOD_SAMPLES 8192
#define HEAT_SLOTS 4096
#define MOST_CODES (SPACE_MOST_CODE_BYTES / EDGE_CODE_SIZE)

/* Threads race for these, which only blurs the sample. */
static _Atomic uint8_t heat[HEAT_SLOTS];
static _Atomic uint32_t samples;

/* Whoever sets this owns the rest. It stays set once nothing more can be made. */
static atomic_bool busy;
static struct {
	uint32_t edge;
	uint16_t next; /* the place of the function's next one, or 0 */
	uint8_t pattern;
} codes[MOST_CODES];
static uint32_t count;

static _Atomic uint8_t *heat_of(const struct edge *edge)
{
	return &heat[edge_number(edge) % HEAT_SLOTS];
}

static void set_heat(_Atomic uint8_t *slot, unsigned value)
{
	atomic_store_explicit(slot, (uint8_t)value, memory_order_relaxed);
}

bool edge_code_sample(const struct edge *edge)
{
	_Atomic uint8_t *own = heat_of(edge);
	uint32_t turn;

	if (!edge_code_size || !ring_is_fast())
		return false;
	turn = samples++ % PERIOD_SAMPLES;
	if (turn < HEAT_SLOTS)
		set_heat(&heat[turn], heat[turn] / 2U);
	if (*own < HOT_SAMPLES)
		set_heat(own, *own + 1U);
	return *own >= HOT_SAMPLES;
}

static uintptr_t address_of(uint32_t place)
{
	return edge_code_start + (uintptr_t)place * EDGE_CODE_SIZE;
}

static void write_page(void *draft, size_t size, void *page)
{
	uint32_t first = (uint32_t)(((uintptr_t)page - edge_code_start) / EDGE_CODE_SIZE);

	for (uint32_t at = first; at < count && at < first + size / EDGE_CODE_SIZE; at++) {
		struct edge_code code = { edge_by_number(codes[at].edge), codes[at].pattern,
			                  codes[at].next ? address_of(codes[at].next) : 0 };

		arch_edge_code((uint8_t *)draft + (size_t)(at - first) * EDGE_CODE_SIZE,
		               address_of(at), &code);
	}
}

/* The page is replaced at once, and differs from the old one in no instruction's place. */
static int map_page(uint32_t place)
{
	void *page = (void *)align_down(address_of(place), page_size());

	if ((uintptr_t)page == address_of(place) && place == count - 1)
		reserve_skip(page, page_size(), space_get()->thunks);
	return code_map_fill(page, page_size(), write_page, page);
}

/* The place of the first code that the function has from this pattern, or else @count. */
static uint32_t first_of(uintptr_t body, uint8_t pattern)
{
	uint32_t at = 0;

	while (at < count &&
	       (codes[at].pattern != pattern || edge_by_number(codes[at].edge)->body != body))
		at++;
	return at;
}

/* Adds to the function's codes from @first on. False if no more can ever be made. */
static bool add(uint32_t first, uint32_t edge, uint8_t pattern)
{
	uint32_t last = first, place = count;

	for (int length = 1; last < count; last = codes[last].next, length++) {
		if (codes[last].edge == edge || length == EDGES_OF_SITE)
			return true;
		if (!codes[last].next)
			break;
	}
	if (place == edge_code_size / EDGE_CODE_SIZE)
		return true;
	codes[count++] = (typeof(*codes)){ .edge = edge, .pattern = pattern };
	if (map_page(place))
		return false;
	if (last == place)
		return true;
	codes[last].next = (uint16_t)place;
	return !map_page(last);
}

/* By swaps, since whoever has the patching lock may be giving the site another routine. */
static void divert(struct site *site, site_routine *general, site_routine *code)
{
	if (atomic_compare_exchange_strong(&site->next, &(site_routine *){ general }, code))
		atomic_compare_exchange_strong(&site->ops, &(site_routine *){ general }, code);
}

void edge_code_make(struct site *site, const struct edge *edge, bool watched)
{
	uint8_t pattern = watched ? PATTERN_WATCHED : clock_tick ? PATTERN_TICK : PATTERN_COUNTER;
	uint32_t first;

	set_heat(heat_of(edge), 0);
	if (atomic_exchange(&busy, true))
		return;
	first = first_of(edge->body, pattern);
	if (!add(first, edge_number(edge), pattern))
		return;
	if (first < count)
		divert(site, watched ? record_watch : record_entry,
		       (site_routine *)arch_edge_code_entry(address_of(first), pattern));
	busy = false;
}
#else
bool edge_code_sample(const struct edge *edge)
{
	(void)edge;
	return false;
}

void edge_code_make(struct site *site, const struct edge *edge, bool watched)
{
	(void)site;
	(void)edge;
	(void)watched;
}
#endif
