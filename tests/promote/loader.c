/* Sites and targets in modules that come and go. */
#include <dlfcn.h>

#include "support.h"

typedef long sum_fn(long (*function)(long), long count);

int main(void)
{
	for (int round = 0; round < 3; round++) {
		void *caller = dlopen("./caller.so", RTLD_NOW);

		CHECK(caller);
		for (int again = 0; again < 2; again++) {
			void *callee = dlopen("./callee.so", RTLD_NOW);
			sum_fn *sum = (sum_fn *)dlsym(caller, "plugin_sum");
			long (*add)(long) = (long (*)(long))dlsym(callee, "plugin_add");

			CHECK(!PROMOTED(add));
			CHECK_EQ(sum(add, PLENTY), 7L * PLENTY);
			CHECK(PROMOTED(add));
			CHECK_EQ(dlclose(callee), 0);
			CHECK(!PROMOTED(add));
		}
		CHECK_EQ(dlclose(caller), 0);
	}
	return 0;
}
