#include "cli/symbols/truncation.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/macros.h"

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	static const char warning[] = "latent: warning: a program or library was cut short while "
				      "latent read it, so names and lines may be missing\n";
	static atomic_bool warned;
	size_t page = (size_t)getpagesize();

	(void)context;
	if (info->si_code != BUS_ADRERR ||
	    mmap((void *)align_down((uintptr_t)info->si_addr, page), page, PROT_READ | PROT_WRITE,
	         MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) {
		signal(number, SIG_DFL);
		raise(number);
	} else if (!atomic_exchange(&warned, true)) {
		warned = write(STDERR_FILENO, warning, sizeof(warning) - 1) > 0;
	}
}

void survive_truncation(void)
{
	sigaction(SIGBUS,
	          &(struct sigaction){ .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO },
	          NULL);
}
