/*
 * Alternatives: code that is chosen by CPU feature once, before its module's constructors run.
 * See docs/alternatives.md. Features are the constants of latent/cpu.h.
 *
 * In the template of an asm statement, with a string of instructions for each `code`:
 *
 *	LATENT_ALTERNATIVE(fallback_code, code, feature)
 *	LATENT_ALTERNATIVE_2(fallback_code, code, feature, best_code, best_feature)
 *
 * The operands and clobbers must suit them all. The labels 7710 to 7749 are taken.
 */
#ifndef LATENT_ALTERNATIVE_H
#define LATENT_ALTERNATIVE_H

#include <latent/call.h>
#include <latent/cpu.h>

#if defined(__x86_64__) && !defined(LATENT_FALLBACK)
#include <latent/arch/x86_64/alternative.h>
#elif defined(__aarch64__) && !defined(LATENT_FALLBACK)
#include <latent/arch/aarch64/alternative.h>
#else
#include <latent/arch/generic/alternative.h>
#endif

/* Defines a static call, for latent_call(name), that goes to the best function for the CPU. */
#define LATENT_DEFINE_ALTERNATIVE_CALL(name, fallback, function, feature) \
	LATENT_DEFINE_ALTERNATIVE_CALL_2(name, fallback, function, feature, fallback, 0)

#define LATENT_DEFINE_ALTERNATIVE_CALL_2(name, fallback, function, feature, best, best_feature) \
	LATENT_DEFINE_CALL(name, fallback);                                                     \
	__attribute__((constructor(101))) static void name##_latent_choose(void)                \
	{                                                                                       \
		if (latent_cpu_has(best_feature))                                               \
			latent_call_update(name, best);                                         \
		else if (latent_cpu_has(feature))                                               \
			latent_call_update(name, function);                                     \
	}                                                                                       \
	struct latent_call

#endif
