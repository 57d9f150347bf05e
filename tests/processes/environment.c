/* Starts itself in every way that there is, with an environment of its own choosing. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "scenes.h"

#define MANY 2000

/* Prints the environment, and finds the auxiliary vector behind it as some run-times do. */
SCENE(show)
{
	unsigned long page = 0;
	char **entry = environ;

	for (; *entry; entry++)
		if (strncmp(*entry, "PWD=", 4) != 0 && strncmp(*entry, "_=", 2) != 0)
			puts(*entry);
	for (const Elf64_auxv_t *pair = (void *)(entry + 1); pair->a_type != AT_NULL; pair++)
		if (pair->a_type == AT_PAGESZ)
			page = pair->a_un.a_val;
	CHECK_EQ(page, getauxval(AT_PAGESZ));
	for (char **operand = operands; *operand; operand++)
		puts(*operand);
	WORK(1);
}

#define IN_CHILD(call)                     \
	do {                               \
		pid_t pid_ = fork();       \
		if (!pid_)                 \
			_exit((call) | 1); \
		await_child(pid_);         \
	} while (0)

HELPER void start_with(char **given)
{
	char *words[] = { self, "show", "a b", NULL };
	pid_t pid;

	IN_CHILD(execve(self, words, given));
	IN_CHILD(execle(self, self, "show", NULL, given));
	IN_CHILD(execvpe(self, words, given));
	IN_CHILD(fexecve(open(self, O_RDONLY), words, given));
#if __GLIBC_PREREQ(2, 34)
	IN_CHILD(execveat(AT_FDCWD, self, words, given, 0));
#else
	IN_CHILD(execve(self, words, given));
#endif
	CHECK_EQ(posix_spawn(&pid, self, NULL, NULL, words, given), 0);
	await_child(pid);
	CHECK_EQ(posix_spawnp(NULL, self, NULL, NULL, words, given), 0);
	CHECK(wait(NULL) > 0);
}

SCENE(given)
{
	static char *many[MANY + 1];

	for (int i = 0; i < MANY; i++)
		many[i] = "A=1";
	start_with((char *[]){ NULL });
	start_with((char *[]){ "ONE=1", "LD_PRELOAD=libm.so.6", "TWO=2", NULL });
	start_with(many);
}

SCENE(cleared)
{
	char *words[] = { "environment", "show", NULL }, line[200];
	FILE *pipe;

	CHECK_EQ(clearenv(), 0);
	IN_CHILD(execl(self, self, "show", "x", NULL));
	IN_CHILD(execv(self, words));
	CHECK_EQ(setenv("PATH", operands[0], 1), 0);
	IN_CHILD(execvp(words[0], words));
	IN_CHILD(execlp(words[0], words[0], "show", NULL));
	CHECK_EQ(system("environment show \"it's $0\" '$1'; exit 3"), 3 << 8);
	CHECK(system(NULL));
	pipe = popen("environment show piped", "r");
	CHECK(pipe);
	while (fgets(line, sizeof(line), pipe))
		fputs(line, stdout);
	CHECK_EQ(pclose(pipe), 0);
}

SCENE(failing)
{
	char *none[] = { NULL };
	pid_t pid;

	CHECK(execve("/absent", operands, none) < 0 && errno == ENOENT);
	CHECK(execvpe("absent-program", operands, none) < 0 && errno == ENOENT);
	CHECK_EQ(posix_spawn(&pid, "/absent", NULL, NULL, operands, none), ENOENT);
	/* The kernel refuses a file that is open for writing, once the runtime has seen it. */
	CHECK(open(operands[0], O_WRONLY) >= 0);
	CHECK(execve(operands[0], operands, none) < 0 && errno == ETXTBSY);
	WORK(1);
}

SCENE(default_path)
{
	CHECK_EQ(clearenv(), 0);
	IN_CHILD(execlp("true", "true", NULL));
}

/* Tries many folders before the right one, as Python does, with too little room to be followed. */
SCENE(searching)
{
	char path[32];

	CHECK_EQ(setrlimit(RLIMIT_DATA, &(struct rlimit){ 6 << 20, 6 << 20 }), 0);
	for (int i = 0; i < 100; i++) {
		snprintf(path, sizeof(path), "/absent/%d", i);
		CHECK(execv(path, operands) < 0);
	}
	execv(operands[0], operands);
	CHECK(!"exec");
}
