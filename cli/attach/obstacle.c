#include "cli/attach/obstacle.h"

#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/attach/cpu.h"
#include "cli/base/message.h"
#include "cli/base/procfs.h"
#include "heap/memory.h"

/* Another latent holds a thread for a moment at a time; a debugger stays. */
#define TRACER_LOOKS 20
#define TRACER_PAUSE_US 5000

static int yama_scope(void)
{
	FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
	int digit = file ? fgetc(file) : '0';

	if (file)
		fclose(file);
	return digit - '0';
}

static const char *yama_advice(int scope)
{
	if (scope >= 3)
		return "Nobody may until the next boot; start the program under `latent record` instead.";
	if (scope == 2)
		return "Run latent as root, or with CAP_SYS_PTRACE.";
	return "Run latent as root, have the program call prctl(PR_SET_PTRACER), or set that value to 0.";
}

void obstacle_explain(int tid)
{
	char *path = xasprintf("/proc/%d/mem", tid), *other = obstacle_find(tid);
	unsigned owner = (unsigned)proc_status_number(tid, "Uid");
	int scope = yama_scope();
	struct stat memory;

	if (other)
		print_error("%s", other);
	else if (geteuid() && owner != geteuid())
		print_error("process %d belongs to user %u\nRun latent as that user or as root.",
		            tid, owner);
	else if (geteuid() && !stat(path, &memory) && memory.st_uid != owner)
		print_error(
			"process %d has changed its user or made itself undumpable\nRun latent as root.",
			tid);
	else if (scope >= 3 || (scope && geteuid()))
		print_error(
			"Yama forbids attaching to process %d: kernel.yama.ptrace_scope is %d\n%s",
			tid, scope, yama_advice(scope));
	else
		print_error(
			"the system does not permit attaching to process %d\n"
			"That takes CAP_SYS_PTRACE (in Docker, --cap-add SYS_PTRACE), and a security module may still refuse.",
			tid);
	free(other);
	free(path);
}

char *obstacle_find(int pid)
{
	int tracer = (int)proc_status_number(pid, "TracerPid");
	char name[16] = "?";

	for (int i = 0; tracer && i < TRACER_LOOKS; i++) {
		usleep(TRACER_PAUSE_US);
		tracer = (int)proc_status_number(pid, "TracerPid");
	}
	if (tracer) {
		proc_thread_name(tracer, tracer, name);
		return xasprintf(
			"a debugger holds process %d: %s, process %d\nDetach it first; latent needs ptrace only to begin and to end.",
			pid, name, tracer);
	}
	if (pid == getpid())
		return xasprintf("process %d is this command itself", pid);
	if (proc_state(pid) == 'T')
		return xasprintf("process %d is stopped\nLet it continue first: kill -CONT %d", pid,
		                 pid);
	if (cpu_has_shadow_stack(pid))
		return xasprintf("cannot attach to process %d: %s", pid, SHADOW_STACK_REASON);
	if (proc_status_number(pid, "Seccomp") == SECCOMP_MODE_STRICT)
		return xasprintf(
			"process %d is in strict seccomp mode, where any step of attaching would kill it",
			pid);
	return NULL;
}
