/*
 * Picks a function, and an instruction, by what the CPU can do (x86-64).
 *
 *	latent cc gcc -O2 alternative.c -o alternative
 *	./alternative; LATENT_CPU_FEATURES=-popcnt ./alternative
 */
#include <latent/alternative.h>
#include <stdio.h>

static int count_by_loop(unsigned long word)
{
	int count = 0;

	for (; word; word &= word - 1)
		count++;
	return count;
}

__attribute__((target("popcnt"))) static int count_by_popcnt(unsigned long word)
{
	return __builtin_popcountl(word);
}

LATENT_DEFINE_ALTERNATIVE_CALL(count_bits, count_by_loop, count_by_popcnt, LATENT_X86_POPCNT);

static unsigned long load_big_endian(const unsigned long *from)
{
	unsigned long word;

	__asm__(LATENT_ALTERNATIVE("mov %1, %0; bswap %0", "movbe %1, %0", LATENT_X86_MOVBE)
	        : "=r"(word)
	        : "m"(*from));
	return word;
}

int main(void)
{
	static const unsigned long packet = 0x0123456789abcdef;
	unsigned long word = load_big_endian(&packet);

	printf("%d bits, counted by %s\n", latent_call(count_bits)(word),
	       latent_call_target(count_bits) == count_by_popcnt ? "popcnt" : "a loop");
	return word != 0xefcdab8967452301;
}
