/*
 * random_tree SEED: runs a random tree of calls, and prints each as it ends, in the words of
 * tree.c. It keeps a shadow stack for that, which the recorder does without. Only the functions
 * named node* are to be recorded.
 */
#include <alloca.h>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <random>
#include <vector>

#include "tests/cases/tasks.h"

enum {
	CALLS = 20000,
	MAX_DEPTH = 24,
	TASKS = 5,
	STACK = 256 << 10
};

struct Landing {
	sigjmp_buf buffer;
	bool catches;
};

struct Task {
	ucontext_t context;
	int number;
	std::vector<const char *> calls;
	std::vector<bool> tails; /* of each call: it was entered by a tail call */
	std::vector<Landing *> landings;
	size_t handler_depth; /* of the outermost handler that is running, or 0 */
};

static Task home, tasks[TASKS], *task = &home;
static char stacks[TASKS][STACK];
static std::mt19937 dice;
static bool just_switched; /* a handler on another stack could not tell to which task */
static bool tail_calling;
static int budget = CALLS, stack_count;

KEEP unsigned roll(unsigned sides)
{
	return dice() % sides;
}

KEEP void leave_to(size_t depth, const char *how)
{
	for (size_t at = task->calls.size(); at-- > depth; task->calls.pop_back())
		printf("%d\t%zu\t%s\t%s\t%s\n", task->number, at, task->calls[at],
		       at ? task->calls[at - 1] : "-", how);
	task->tails.resize(depth);
	if (task->handler_depth > depth)
		task->handler_depth = 0;
}

/* The innermost call returns, and with it the one that tail-called it. */
KEEP void leave()
{
	leave_to(task->calls.size() - 1 - task->tails.back(), "return");
}

KEEP void enter(const char *name)
{
	/* Only node_tail makes tail calls, so it alone can be in a run already. */
	if (tail_calling && name == task->calls.back()) {
		leave();
		tail_calling = false;
	}
	task->calls.push_back(name);
	task->tails.push_back(tail_calling);
	budget--;
	just_switched = tail_calling = false;
}

typedef void Node();
KEEP Node *any_node();

KEEP void bridge(Node *node)
{
	volatile char pad[64 << roll(5)];

	pad[0] = 0;
	node();
	pad[0] = 1;
}

KEEP void escape()
{
	Landing *landing = task->landings[roll(task->landings.size())];

	if (landing->catches)
		throw landing;
	siglongjmp(landing->buffer, 1);
}

KEEP void node_start(int id);

KEEP void switch_task()
{
	Task *from = task, *to = from != &home && roll(2) ? &home : &tasks[roll(TASKS)];

	if (to == from || from->handler_depth)
		return;
	if (to != &home && to->calls.empty()) {
		to->number = ++stack_count;
		TASK_INIT(&to->context, stacks[to - tasks], STACK, &home.context, node_start, 0);
	}
	task = to;
	SWITCH(&from->context, &to->context);
	just_switched = true;
}

static inline __attribute__((always_inline)) void some_calls(size_t depth)
{
	int (*volatile may_throw)(int) = raise;

	for (unsigned left = roll(depth < 6 ? 5 : 3); left && budget > 0 && depth < MAX_DEPTH;
	     left--) {
		unsigned kind = roll(24);

		if (kind < 2)
			bridge(any_node());
		else if (kind < 3)
			may_throw(roll(2) || just_switched ? SIGUSR1 : SIGUSR2);
		else if (kind < 5)
			switch_task();
		else if (kind < 7 && !task->landings.empty())
			escape();
		else
			any_node()();
	}
}

/* A jump leaves no event, so only a direct call or a return is sure to show where it landed. */
KEEP void node_landing()
{
	enter("node_landing");
	const size_t depth = task->calls.size(), outer = task->landings.size();
	Landing landing;

	landing.catches = roll(2);
	task->landings.push_back(&landing);
	if (sigsetjmp(landing.buffer, 1)) {
		leave_to(depth, "jump");
	} else {
		try {
			some_calls(depth);
		} catch (Landing *target) {
			if (target != &landing)
				throw;
			leave_to(depth, "unwind");
		}
	}
	task->landings.resize(outer);
	if (roll(2))
		any_node()();
	leave();
}

#define PLAIN_NODE(name, work)                           \
	KEEP void name()                                 \
	{                                                \
		enter(#name);                            \
		const size_t depth = task->calls.size(); \
		work;                                    \
		leave();                                 \
		BARRIER();                               \
	}

PLAIN_NODE(node_small, some_calls(depth))
PLAIN_NODE(node_twin, some_calls(depth))
PLAIN_NODE(node_large, volatile char pad[3000]; pad[0] = 0; some_calls(depth))
PLAIN_NODE(node_growing, some_calls(depth); *(volatile char *)alloca(1 + roll(900)) = 0;
           some_calls(depth))
PLAIN_NODE(node_leaf, )

KEEP void node_tail()
{
	enter("node_tail");
	const size_t depth = task->calls.size();

	some_calls(depth);
	tail_calling = true;
	any_node()();
}

KEEP void node_handler(int)
{
	enter("node_handler");
	const size_t depth = task->calls.size();

	if (!task->handler_depth)
		task->handler_depth = depth;
	some_calls(depth);
	leave();
	BARRIER();
}

KEEP void node_start(int)
{
	enter("node_start");
	for (int i = 0; i < 3; i++)
		some_calls(1);
	leave_to(0, "return");
	task = &home;
}

KEEP void node_main()
{
	enter("node_main");
	while (budget > 0)
		some_calls(1);
	for (Task &other : tasks)
		while (!other.calls.empty()) {
			task = &other;
			SWITCH(&home.context, &other.context);
		}
	leave_to(0, "return");
	BARRIER();
}

KEEP Node *any_node()
{
	static Node *const nodes[] = { node_small,   node_twin, node_large, node_growing,
		                       node_landing, node_leaf, node_tail };

	return budget > 0 && task->calls.size() < MAX_DEPTH ? nodes[roll(7)] : node_leaf;
}

int main(int argc, char **argv)
{
	static char below[1 << 20];
	char above[sizeof(below)];
	struct sigaction action = {};

	CHECK(argc == 2);
	dice.seed(atoi(argv[1]));
	stack_t alternate = { roll(2) ? above : below, 0, sizeof(below) };

	CHECK(sigaltstack(&alternate, nullptr) == 0);
	action.sa_handler = node_handler;
	action.sa_flags = SA_NODEFER;
	CHECK(sigaction(SIGUSR1, &action, nullptr) == 0);
	action.sa_flags |= SA_ONSTACK;
	CHECK(sigaction(SIGUSR2, &action, nullptr) == 0);
	node_main();
	BARRIER();
}
