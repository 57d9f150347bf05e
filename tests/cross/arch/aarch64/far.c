/* A module of 300 MB. -fno-toplevel-reorder keeps the gaps in their place. */
#define KEEP __attribute__((noinline))
#define GAP __asm__(".text\n.zero 150 << 20")
#define PAIR(name)                   \
	KEEP int name##_host(int x)  \
	{                            \
		return x + 1;        \
	}                            \
	KEEP int name##_guest(int x) \
	{                            \
		return x + 2;        \
	}

PAIR(low)
GAP;
PAIR(middle)
GAP;
PAIR(high)

int (*volatile functions[])(int) = { low_host,     low_guest, middle_host,
	                             middle_guest, high_host, high_guest };

int main(void)
{
	int sum = 0;

	for (int i = 0; i < 6; i++)
		sum = functions[i](sum);
	return sum != 9;
}
