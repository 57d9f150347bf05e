/* Stands in for the runtime, to see whether a module announces itself before its constructors. */
static volatile int announcements, seen_by_constructor;

void latent_module_init(void)
{
	announcements++;
}

__attribute__((constructor(101))) static void early(void)
{
	seen_by_constructor = announcements;
}

int main(void)
{
	return seen_by_constructor != 1;
}
