/* What is kept of the DWARF in repeats.S must not grow with the square of its size. */
#include <string.h>
#include <sys/resource.h>

#include "check.h"
#include "cli/symbols/values/signature.h"

#define MAX_KB (512 << 10)

int main(void)
{
	struct signature signature = { 0 };
	const struct function *function;
	struct binary *binary;
	struct rusage usage;
	size_t count;

	CHECK_EQ(binary_open("/proc/self/exe", &binary), 0);
	function = binary_functions(binary, &count);
	for (; count && strcmp(function->symbol, "repeated") != 0; count--)
		function++;
	CHECK(count && signature_from_dwarf(&signature, binary, function, function->address));
	CHECK(signature.arguments.count && signature.arguments.count < 1000);
	CHECK(!getrusage(RUSAGE_SELF, &usage) && usage.ru_maxrss < MAX_KB);
	array_free(&signature.arguments);
	binary_close(binary);
	return 0;
}
