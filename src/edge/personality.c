/* What happens when an exception or a cancellation passes a thunk. */
#include "arch_edge.h"
#include "edge/unwinder.h"

/* Assembly names it. */
void edge_resume(struct _Unwind_Exception *exception);

_Unwind_Reason_Code edge_personality(int version, _Unwind_Action actions,
                                     _Unwind_Exception_Class class,
                                     struct _Unwind_Exception *exception,
                                     struct _Unwind_Context *context)
{
	const struct unwinder_functions *unwinder = NULL;
	struct edge *edge;
	uintptr_t ip;

	(void)version;
	(void)class;
	if (actions & _UA_CLEANUP_PHASE)
		unwinder = unwinder_find((uintptr_t)__builtin_return_address(0), context);
	if (!unwinder)
		return _URC_CONTINUE_UNWIND;

	ip = edge_as_thunk(unwinder->get_ip(context));
	if (!ip)
		return _URC_CONTINUE_UNWIND;
	edge = edge_at(ip);
	edge->client->unwind(edge, arch_edge_sp(ip, unwinder->get_cfa(context)));
	if (ip % THUNK_SIZE != THUNK_RETURNED)
		return _URC_CONTINUE_UNWIND; /* a signal came in the thunk itself */

	/*
	 * Land, shed the thunk and start again, for an unwinder must not go on from here. It knows
	 * the frame that will catch by its stack pointer, which a thunk shares with its caller. And
	 * nongnu's would store the caller's landing pad where it found the return address: in the
	 * edge.
	 */
	unwinder->set_gr(context, __builtin_eh_return_data_regno(0), (uintptr_t)exception);
	unwinder->set_gr(context, __builtin_eh_return_data_regno(1), edge->return_address);
	unwinder->set_ip(context, (uintptr_t)edge_landing_pad);
	return _URC_INSTALL_CONTEXT;
}

void edge_resume(struct _Unwind_Exception *exception)
{
	unwinder_last()->resume(exception);
}
