/* A program that knows nothing of latent. */
static int twice(int x)
{
	return 2 * x;
}

static int next(int x)
{
	return x + 1;
}

static int (*volatile steps[])(int) = { twice, next };

int main(void)
{
	int sum = 0;

	for (volatile int i = 0; i < 10000; i++)
		sum += steps[i & 1](1);
	return sum != 20000;
}
