/* Calls each function of entries.py six times, and prints what it returns. */
#include <stdio.h>

typedef int entry(long number, int *words, void (*helper)(void), long count);

extern int words[];
extern entry *functions[];
void helper(void);

int main(void)
{
	for (entry **each = functions; *each; each++) {
		for (int i = 0; i < 6; i++)
			printf("%d ", (*each)(i * 5 - 9, words, helper, i % 3));
		printf("%d\n", words[0]);
	}
	return 0;
}
