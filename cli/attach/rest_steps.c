/* From the rest of a call to the steps that borrow_resume() takes. */
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "cli/attach/rest.h"

#define LOWEST_ERROR (-4095)

static struct resume_step poll_step(const struct rest *rest, struct rest_places places)
{
	return (struct resume_step){
		.number = SYS_ppoll,
		.arguments = { places.frame + offsetof(struct resume_frame, watched), 1,
		               rest->poll.timed ? places.data + offsetof(struct rest_data, timeout)
		                                : 0 },
		.least = 1,
		.span = rest->poll.outlasts_signals ? UINT64_MAX : 1,
		.failures = rest->poll.input ? 0 : (uint32_t)rest->poll.failures,
	};
}

static struct resume_step input_step(const struct rest *rest, struct rest_places places)
{
	return (struct resume_step){
		.number = SYS_ioctl,
		.arguments = { rest->call.arguments[0], FIONREAD,
		               places.frame + offsetof(struct resume_frame, input) },
		.least = LOWEST_ERROR,
		.span = 1 - LOWEST_ERROR,
		.failures = (uint32_t)rest->poll.failures,
	};
}

static struct resume_step message_step(const struct rest *rest, struct rest_places places)
{
	return (struct resume_step){
		.number = SYS_sendmsg,
		.arguments = { rest->call.arguments[0],
		               places.data + offsetof(struct rest_data, message),
		               rest->call.arguments[3] | MSG_NOSIGNAL },
		.least = (int64_t)rest->message.left,
		.span = 1,
		.tally_at = rest->message.length_at,
		.tally = (uint32_t)rest->message.sent,
	};
}

void rest_write_steps(struct resume_step steps[MAX_STEPS], const struct rest *rest,
                      struct rest_places places)
{
	if (rest->poll.events)
		*steps++ = poll_step(rest, places);
	if (rest->poll.input)
		*steps++ = input_step(rest, places);
	else if (rest->message.left)
		*steps++ = message_step(rest, places);
	*steps = (struct resume_step){ .number = rest->call.number };
	memcpy(steps->arguments, rest->call.arguments, sizeof(steps->arguments));
}
