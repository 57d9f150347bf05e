#include "check.h"
#include "cli/record/timebase.h"
#include "format/macros.h"

static uint64_t reading(uint64_t ps, uint64_t step_ps, double ghz)
{
	return (uint64_t)((double)(ps - ps % step_ps) * ghz / 1000);
}

/* What is found for a counter that moves every @step_ps, if its rate is known to 0.02%. */
static uint64_t found(double ghz, uint64_t step_ps)
{
	uint64_t gaps[256], ps = 0;

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++) {
		uint64_t start = reading(ps, step_ps, ghz);

		ps += 7000 + i * 1237;
		gaps[i] = reading(ps, step_ps, ghz) - start;
	}
	return timebase_step(gaps, ARRAY_SIZE(gaps), 1.0002 / ghz);
}

int main(void)
{
	CHECK(found(2.44543, 10000) == 10);
	CHECK(found(2.5, 10000) == 10);
	CHECK(found(1, 40000) == 40);
	CHECK(found(0.03125, 32000) == 32);
	CHECK(found(2.44543, 1) == 1);
	CHECK(found(3.7, 1) == 1);
	return 0;
}
