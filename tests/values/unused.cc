/* An unused parameter that is passed by its address, which unoptimised clang does not describe. */
struct guard {
	~guard()
	{
	}
};

/* NOLINTBEGIN(performance-unnecessary-value-param): that is what is tested */
int f_mangled(guard, int a, int b)
{
	return a + b;
}

extern "C" int f_plain(guard, int a, int b)
{
	return a + b;
}
/* NOLINTEND(performance-unnecessary-value-param) */

int main()
{
	f_mangled({}, 11, 22);
	f_plain({}, 11, 22);
}
