/* Built twice. With -DBASES it is the only unit that describes the bases' members. */
#include "kept.h"

struct Base {
	Base();
	virtual ~Base();
	int id = 1;
	static int made;
};

struct Second {
	Second();
	int tag = 2;
};

#ifdef BASES
Base::Base() = default;
Base::~Base() = default;
Second::Second() = default;
int Base::made = 3;
#else
/* The members hide these. */
int id = -1, made = -1, common = -1;

struct Common {
	int common = 4;
};

struct Job : Base, Second, virtual Common {
	int own = 5;
	void serve(Second *second, Second *none);
	static void count();
};

KEPT void Job::count()
{
	USE(made);
}

namespace
{
namespace inner
{
volatile int id = 6;

__attribute__((noinline)) void visit()
{
	USE(id);
}
} // namespace inner
} // namespace

KEPT void Job::serve(Second *second, Second *none)
{
	USE(own);
	USE(second->tag);
	USE(!none);
}

int main()
{
	Job job;

	job.serve(&job, nullptr);
	Job::count();
	inner::visit();
}
#endif
