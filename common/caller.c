#include "common/caller.h"

#include "common/glob.h"

/* clang-format off */
const char *const loader_functions[] = {
	"dlopen", "dlmopen", "dlsym", "dlvsym", "dl_iterate_phdr", NULL,
};

static const char *const keeping[] = {
	"setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext", "vfork", "__vfork", NULL,
};

static const char *const seeing[] = {
	"*setjmp", "*longjmp", "*longjmp_chk", "setcontext", "swapcontext", "makecontext", "clone",
	"__clone", "__morestack*", "_ITM_*", "_dl_*", "backtrace", "_Unwind_*", "unw_*",
	"_U*_getcontext", "_U*_init_local*", "__*san_*", "__sanitizer_*", "mcount", "_mcount",
	"__fentry__", "__cyg_profile_func_*", "__interceptor_*", "___interceptor_*", NULL,
};
/* clang-format on */

static bool is_among(const char *const *globs, const char *symbol)
{
	while (*globs && !((**globs == '*' || **globs == *symbol) && glob_match(*globs, symbol)))
		globs++;
	return *globs;
}

bool uses_caller(const char *symbol, enum caller_use least)
{
	return is_among(loader_functions, symbol) || is_among(keeping, symbol) ||
	       (least == CALLER_SEEN && is_among(seeing, symbol));
}
