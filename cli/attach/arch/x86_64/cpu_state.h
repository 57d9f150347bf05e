/* What must be kept of a stopped thread beside its general registers. On x86-64, nothing. */
#ifndef CPU_STATE_H
#define CPU_STATE_H

#define CPU_MAX_HOME 1024

struct cpu_state {
	char unused;
};

#endif
