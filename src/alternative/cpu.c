/* The CPU's features, as LATENT_CPU_FEATURES=-avx2,+erms overrides them. */
#include <latent/cpu.h>

#include "alternative/alternative.h"
#include "arch_cpu.h"
#include "base/env.h"
#include "base/forward.h"
#include "base/log.h"
#include "base/string.h"

enum {
	UNKNOWN,
	ABSENT,
	PRESENT
};

/* The CPU is asked on first use. Threads that race get the same answer. */
static _Atomic uint8_t answers[ARCH_CPU_FEATURES];

static bool is_word(const char *text, const char *word)
{
	const char *rest = word ? string_after(text, word) : NULL;

	return rest && (*rest == ',' || !*rest);
}

static bool override(const char *item)
{
	bool known = false;

	if (*item != '+' && *item != '-')
		return false;
	for (unsigned int feature = 0; feature < ARCH_CPU_FEATURES; feature++) {
		if (is_word(item, "-all") || is_word(item + 1, arch_cpu_feature_name(feature))) {
			answers[feature] = *item == '+' ? PRESENT : ABSENT;
			known = true;
		}
	}
	return known;
}

void cpu_read_overrides(void)
{
	for (const char *item = env_get("LATENT_CPU_FEATURES"); item && *item;) {
		const char *comma = string_find(item, ',');

		if (!override(item))
			log_warning("LATENT_CPU_FEATURES: ignoring the first item of '%s'; "
			            "write +NAME, -NAME or -all, with a name from latent/cpu.h",
			            item);
		item = comma ? comma + 1 : NULL;
	}
}

bool cpu_has(unsigned int feature)
{
	if (feature >= ARCH_CPU_FEATURES)
		return false;
	if (answers[feature] == UNKNOWN)
		answers[feature] = arch_cpu_has(feature) ? PRESENT : ABSENT;
	return answers[feature] == PRESENT;
}

bool latent_cpu_has(unsigned int feature)
{
	FORWARD(latent_cpu_has, feature);
	return cpu_has(feature);
}
