/* The same loop under an empty XRay handler, which runs on entry and on exit. */
#include <xray/xray_interface.h>

#include "../loop.h"

[[clang::xray_never_instrument]] static void nothing(int32_t, XRayEntryType)
{
}

int main()
{
	if (!__xray_set_handler(nothing) || __xray_patch() != SUCCESS)
		return 1;
	printf("%.3f\n", nanoseconds_per_call(500000));
	return 0;
}
