#include "check.h"
#include "common/macros.h"
#include "trace/pipeline/clock.h"

static uint64_t reading(uint64_t ps, uint64_t step_ps, double ghz)
{
	return (uint64_t)((double)(ps - ps % step_ps) * ghz / 1000);
}

/* What is found for a counter that moves every @step_ps, if its rate is known to 0.02%. */
static uint64_t found(double ghz, uint64_t step_ps)
{
	uint32_t gaps[256];
	uint64_t ps = 0;

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++) {
		uint64_t start = reading(ps, step_ps, ghz);

		ps += 7000 + i * 1237;
		gaps[i] = (uint32_t)(reading(ps, step_ps, ghz) - start);
	}
	return trace_resolution_of(gaps, ARRAY_SIZE(gaps), (uint64_t)(0x1p32 * 1.0002 / ghz));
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
