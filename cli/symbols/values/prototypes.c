/*
 * libc is seldom installed with its DWARF. Buffers are pointers here, since they hold no string.
 * Those whose contents are shown have a mark before their name.
 */
#include <string.h>

#include "cli/symbols/values/spec.h"
#include "trace/read/name.h"

#define SENT '>'
#define FILLED '<'

static const struct prototype {
	const char *names; /* separated by spaces */
	const char *result, *arguments;
} prototypes[] = {
	{ "malloc _Znwm _Znam", "ptr", "size:ulong" },
	{ "calloc", "ptr", "count:ulong,size:ulong" },
	{ "realloc", "ptr", "ptr:ptr,size:ulong" },
	{ "reallocarray", "ptr", "ptr:ptr,count:ulong,size:ulong" },
	{ "aligned_alloc memalign", "ptr", "align:ulong,size:ulong" },
	{ "free _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm", NULL, "ptr:ptr" },
	{ "mmap mmap64", "ptr", "addr:ptr,size:ulong,prot:int,flags:int,fd:int,offset:long" },
	{ "munmap", "int", "addr:ptr,size:ulong" },
	{ "memcpy memmove mempcpy __memcpy_chk __memmove_chk", "ptr",
	  "to:ptr,from:ptr,size:ulong" },
	{ "memset memchr memrchr __memset_chk", "ptr", "ptr:ptr,byte:int,size:ulong" },
	{ "memcmp bcmp", "int", "a:ptr,b:ptr,size:ulong" },
	{ "strlen", "ulong", "text:str" },
	{ "strcmp strcasecmp strcoll", "int", "a:str,b:str" },
	{ "strncmp strncasecmp", "int", "a:str,b:str,size:ulong" },
	{ "strcpy stpcpy strcat", "ptr", "to:ptr,from:str" },
	{ "strncpy", "ptr", "to:ptr,from:str,size:ulong" },
	{ "strchr strrchr", "str", "text:str,letter:char" },
	{ "strstr", "str", "text:str,part:str" },
	{ "strdup", "ptr", "text:str" },
	{ "strerror", "str", "error:int" },
	{ "atoi", "int", "text:str" },
	{ "atol", "long", "text:str" },
	{ "strtol strtoll strtoimax", "long", "text:str,end:ptr,base:int" },
	{ "strtoul strtoull strtoumax", "ulong", "text:str,end:ptr,base:int" },
	{ "strtol_l strtoll_l", "long", "text:str,end:ptr,base:int,locale:ptr" },
	{ "strtoul_l strtoull_l", "ulong", "text:str,end:ptr,base:int,locale:ptr" },
	{ "wcstol wcstoll wcstoimax", "long", "text:ptr,end:ptr,base:int" },
	{ "wcstoul wcstoull wcstoumax", "ulong", "text:ptr,end:ptr,base:int" },
	{ "scanf vscanf", "int", "format:str" },
	{ "sscanf vsscanf", "int", "text:str,format:str" },
	{ "fscanf vfscanf", "int", "file:ptr,format:str" },
	{ "strtod", "double", "text:str,end:ptr" },
	{ "getenv secure_getenv", "str", "name:str" },
	{ "setlocale", "str", "category:int,locale:str" },
	{ "qsort", NULL, "base:ptr,count:ulong,size:ulong,compare:ptr" },
	{ "open open64", "int", "path:str,flags:int" },
	{ "openat openat64", "int", "dir:int,path:str,flags:int" },
	{ "close fsync fdatasync dup isatty", "int", "fd:int" },
	{ "read __read_chk", "long", "fd:int,<buffer:ptr,size:ulong" },
	{ "write", "long", "fd:int,>buffer:ptr,size:ulong" },
	{ "pread pread64 __pread_chk __pread64_chk", "long",
	  "fd:int,<buffer:ptr,size:ulong,offset:long" },
	{ "pwrite pwrite64", "long", "fd:int,>buffer:ptr,size:ulong,offset:long" },
	{ "readv writev", "long", "fd:int,vector:ptr,count:int" },
	{ "lseek lseek64", "long", "fd:int,offset:long,whence:int" },
	{ "stat stat64 lstat lstat64", "int", "path:str,status:ptr" },
	{ "fstat fstat64", "int", "fd:int,status:ptr" },
	{ "fstatat fstatat64", "int", "dir:int,path:str,status:ptr,flags:int" },
	{ "statx", "int", "dir:int,path:str,flags:int,mask:uint,status:ptr" },
	{ "access mkdir chmod", "int", "path:str,mode:int" },
	{ "unlink rmdir chdir remove", "int", "path:str" },
	{ "rename", "int", "from:str,to:str" },
	{ "ioctl", "int", "fd:int,request:ulong" },
	{ "fcntl fcntl64", "int", "fd:int,command:int" },
	{ "opendir", "ptr", "path:str" },
	{ "readdir readdir64", "ptr", "dir:ptr" },
	{ "closedir", "int", "dir:ptr" },
	{ "fopen fopen64", "ptr", "path:str,mode:str" },
	{ "fclose fflush fgetc getc pclose", "int", "file:ptr" },
	{ "fread fwrite fread_unlocked fwrite_unlocked", "ulong",
	  "buffer:ptr,size:ulong,count:ulong,file:ptr" },
	{ "fgets", "str", "buffer:ptr,size:int,file:ptr" },
	{ "fputs fputs_unlocked", "int", "text:str,file:ptr" },
	{ "puts", "int", "text:str" },
	{ "putchar", "int", "letter:char" },
	{ "fputc putc", "int", "letter:char,file:ptr" },
	{ "printf", "int", "format:str" },
	{ "__printf_chk", "int", "flag:int,format:str" },
	{ "fprintf", "int", "file:ptr,format:str" },
	{ "__fprintf_chk", "int", "file:ptr,flag:int,format:str" },
	{ "sprintf", "int", "buffer:ptr,format:str" },
	{ "snprintf vsnprintf", "int", "buffer:ptr,size:ulong,format:str" },
	{ "socket", "int", "domain:int,type:int,protocol:int" },
	{ "connect bind", "int", "fd:int,address:ptr,size:uint" },
	{ "accept", "int", "fd:int,address:ptr,size:ptr" },
	{ "send sendto", "long", "fd:int,>buffer:ptr,size:ulong,flags:int" },
	{ "recv recvfrom", "long", "fd:int,<buffer:ptr,size:ulong,flags:int" },
	{ "__recv_chk __recvfrom_chk", "long",
	  "fd:int,<buffer:ptr,size:ulong,room:ulong,flags:int" },
	{ "getaddrinfo", "int", "node:str,service:str,hints:ptr,result:ptr" },
	{ "poll", "int", "fds:ptr,count:ulong,timeout:int" },
	{ "epoll_wait", "int", "fd:int,events:ptr,count:int,timeout:int" },
	{ "sleep", "uint", "seconds:uint" },
	{ "usleep", "int", "microseconds:uint" },
	{ "nanosleep", "int", "time:ptr,left:ptr" },
	{ "clock_gettime", "int", "clock:int,time:ptr" },
	{ "fork getpid getppid gettid rand", "int", NULL },
	{ "system", "int", "command:str" },
	{ "execv execvp execve", "int", "path:str,argv:ptr" },
	{ "waitpid", "int", "pid:int,status:ptr,options:int" },
	{ "kill", "int", "pid:int,signal:int" },
	{ "exit _exit", NULL, "status:int" },
	{ "syscall", "long", "number:long" },
	{ "pthread_create", "int", "thread:ptr,attributes:ptr,start:ptr,argument:ptr" },
	{ "pthread_join", "int", "thread:ptr,result:ptr" },
	{ "pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock", "int", "mutex:ptr" },
	{ "pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_unlock", "int", "lock:ptr" },
	{ "pthread_cond_wait pthread_cond_timedwait", "int", "condition:ptr,mutex:ptr" },
	{ "pthread_cond_signal pthread_cond_broadcast", "int", "condition:ptr" },
	{ "sem_wait sem_post", "int", "semaphore:ptr" },
	{ "sqrt cbrt exp log log2 log10 sin cos tan floor ceil", "double", "x:double" },
	{ "pow fmod hypot", "double", "x:double,y:double" },
};

static bool has_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = words; length && (at = strstr(at, word)); at++)
		if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

static const struct prototype *find_prototype(const char *symbol)
{
	for (size_t i = 0; i < ARRAY_SIZE(prototypes); i++)
		if (has_word(prototypes[i].names, symbol_without_standard(symbol)))
			return &prototypes[i];
	return NULL;
}

bool signature_from_prototype(struct signature *signature, const char *symbol,
                              const struct convention *convention, char **texts)
{
	const struct prototype *prototype = find_prototype(symbol);

	if (!prototype)
		return false;
	if (prototype->result && type_by_word(prototype->result, &signature->result.type))
		spec_place_result(&signature->result, convention);
	if (!prototype->arguments)
		return true;
	spec_parse(&signature->arguments, *texts = xstrdup(prototype->arguments));
	spec_place_arguments(&signature->arguments, convention);
	array_for_each(value, &signature->arguments)
		if (*value->name == SENT || *value->name == FILLED)
			value->role = *value->name++ == SENT ? VALUE_SENT : VALUE_FILLED;
	return true;
}
