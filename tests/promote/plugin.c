/* Built twice: as a promoted library that calls back, and as a plain one that is called. */
long plugin_add(long x)
{
	return x + 7;
}

long plugin_sum(long (*function)(long), long count)
{
	long sum = 0;

	for (long i = 0; i < count; i++)
		sum += function(i) - i;
	return sum;
}
