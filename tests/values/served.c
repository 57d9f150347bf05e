/* The library of caller.c, which is linked before SECOND gives it a newer default version. */
#include <stdlib.h>
#include <unistd.h>

int served(int number)
{
	return number + (getppid() > 0);
}

void *served_caller(void)
{
	return __builtin_return_address(0);
}

void *served_address(void)
{
	return (void *)atoi;
}

int version_one(void)
{
	return 1;
}

int version_two(void)
{
	return 2;
}

#ifdef SECOND
__asm__(".symver version_one, served_version@ONE");
__asm__(".symver version_two, served_version@@TWO");
#else
__asm__(".symver version_one, served_version@@ONE");
#endif
