/* Seeded random numbers (SplitMix64). */
#ifndef TESTS_TRACE_RANDOM_H
#define TESTS_TRACE_RANDOM_H

#include <stdint.h>

static uint64_t random_state;

static inline uint64_t random_word(void)
{
	uint64_t word = random_state += UINT64_C(0x9e3779b97f4a7c15);

	word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
	return word ^ word >> 31;
}

static inline uint32_t below(uint64_t limit)
{
	return limit ? (uint32_t)(random_word() % limit) : 0;
}

#endif
