/* Functions whose DWARF looks like that of others, which take their arguments elsewhere. */
#define KEEP __attribute__((noinline))
#define OPAQUE __attribute__((noipa))
#define MS __attribute__((ms_abi))

volatile long zero, wide;
volatile int narrow;

#if defined(QUAD)
KEEP int f_quad(long double x, double y, int n)
{
	return (int)y + n;
}

int main(void)
{
	f_quad(1, 2, 3);
}
#elif defined(MS_ABI)
struct pair {
	long a, b;
};

struct point {
	float x, y;
};

OPAQUE struct pair f_pair(void)
{
	return (struct pair){ 11, 22 };
}

OPAQUE MS struct pair f_ms_pair(void)
{
	return (struct pair){ 11, 22 };
}

OPAQUE struct point f_point(float x)
{
	return (struct point){ x, x };
}

OPAQUE MS struct point f_ms_point(float x)
{
	return (struct point){ x, x };
}

int main(void)
{
	f_pair();
	f_ms_pair();
	f_point(1.5F);
	f_ms_point(1.5F);
}
#else
static KEEP int f_copy(int a, long b)
{
	a = (int)b;
	b = 0;
	narrow = a;
	wide = b;
	return 7;
}

int main(void)
{
	f_copy(11 + (int)zero, 22 + zero);
}
#endif
