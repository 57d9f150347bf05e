/* For the fault injector: it does not link the library. */
#include <errno.h>

#include "check.h"

KEEP int save_record(int id)
{
	return id;
}

int main(void)
{
	for (int i = 1; i <= 6; i++) {
		int result = save_record(i);

		printf("%d%s ", result, result < 0 && errno == EIO ? ":EIO" : "");
	}
	return 0;
}
