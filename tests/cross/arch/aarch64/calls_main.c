int run(void);

int main(void)
{
	int (*volatile indirect)(void) = run;

	return indirect();
}
