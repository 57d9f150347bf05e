/* What must be kept of a stopped thread beside its general registers. */
#ifndef CPU_STATE_H
#define CPU_STATE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

#define CPU_MAX_HOME 4096
#define LONGEST_VECTOR 64 /* bytes */

/* NT_ARM_SVE. A system call clears the most of these registers. */
struct scalable_state {
	uint32_t size, max_size;
	uint16_t length, max_length, flags, reserved;
	uint8_t registers[32 * LONGEST_VECTOR + 18 * LONGEST_VECTOR / 8 + 16];
};

struct cpu_state {
	struct user_fpsimd_struct vectors;
	struct scalable_state scalable; /* its size is 0 unless it is in use */
	bool unfit;                     /* it has more than can be put back */
	int restart;                    /* how its system call goes on: an ERESTART code, or 0 */
	bool interrupted;               /* the stop made that call fail, and it has been rewound */
	bool returned;                  /* it is just past a call in which it had been seen */
	uint64_t first_argument;        /* of that call */
};

#endif
