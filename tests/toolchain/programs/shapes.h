/* Inline functions and templates, of which both files of the program make a copy. */
#ifndef SHAPES_H
#define SHAPES_H

#define OWN_BODY(value) __asm__ volatile("" : "+r"(value))

namespace shapes
{
inline __attribute__((noinline)) int both(int x)
{
	OWN_BODY(x);
	return x + 1;
}

template <int N> __attribute__((noinline)) int scaled(int x)
{
	OWN_BODY(x);
	return x * N;
}
} // namespace shapes

int other_file(int x);

#endif
