/*
 * Tracepoints: typed events that cost one NOP until something listens.
 *
 *	LATENT_DEFINE_TRACEPOINT(db, query, (long, id), (const char *, text));
 *
 *	latent_trace(db, query, id, text);
 *
 *	void probe(void *data, long id, const char *text);
 *	latent_tracepoint_register(db, query, probe, data);
 *
 * Tracing is safe anywhere that the probes are. Registering and unregistering are safe from
 * threads, from probes and after fork(), but not in signal handlers.
 */
#ifndef LATENT_TRACEPOINT_H
#define LATENT_TRACEPOINT_H

#include <latent/arch/untraced.h>
#include <latent/arch/usdt.h>
#include <latent/argument.h>
#include <latent/call.h>
#include <latent/key.h>

/* Without this, -pedantic refuses a tracepoint that has no arguments. */
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wgnu-zero-variadic-macro-arguments"
#else
#pragma GCC system_header
#endif

/* Each takes up to twelve (type, name) pairs. Declare in a header, define in one file. */
#define LATENT_DECLARE_TRACEPOINT(provider, name, ...) \
	LATENT_TRACEPOINT_DECLARATION(LATENT_TRACEPOINT(provider, name), name, ##__VA_ARGS__)
#define LATENT_DEFINE_TRACEPOINT(provider, name, ...)                                           \
	LATENT_TRACEPOINT_DEFINITION(LATENT_TRACEPOINT(provider, name), #provider, #name, name, \
	                             ##__VA_ARGS__)

/* The arguments are evaluated only while the tracepoint is on. */
#define latent_trace(provider, name, ...)                                     \
	do {                                                                  \
		if (latent_tracepoint_enabled(provider, name))                \
			LATENT_JOIN(LATENT_TRACEPOINT(provider, name), _fire) \
		(&LATENT_TRACEPOINT(provider, name), ##__VA_ARGS__);          \
	} while (0)

#ifdef __clang__
#pragma clang diagnostic pop
#endif

/* For work that only prepares the arguments. */
#define latent_tracepoint_enabled(provider, name)                                    \
	__builtin_expect(LATENT_KEY_TEST(LATENT_TRACEPOINT(provider, name),          \
	                                 &LATENT_TRACEPOINT(provider, name).key, 1), \
	                 0)

/*
 * Probes of higher priority run first, and equal ones in the order of registering; the default is
 * 0. A probe of the wrong type does not compile. -EEXIST: it is registered with this @data already.
 */
#define latent_tracepoint_register(provider, name, probe, data) \
	latent_tracepoint_register_priority(provider, name, probe, data, 0)
#define latent_tracepoint_register_priority(provider, name, probe, data, priority) \
	latent_tracepoint_add(&LATENT_TRACEPOINT(provider, name),                  \
	                      LATENT_PROBE(provider, name, probe), data, priority)

/*
 * When this returns 0, no other thread is running the probe with @data, and none will. -ENOENT: it
 * was not registered. After any other error it is unregistered but may still be running; -EDEADLK
 * means that this was called from a probe, and the other thread is waiting too.
 */
#define latent_tracepoint_unregister(provider, name, probe, data)    \
	latent_tracepoint_remove(&LATENT_TRACEPOINT(provider, name), \
	                         LATENT_PROBE(provider, name, probe), data)

/* The rest is what those expand to. The layouts are ABI. */

struct latent_probe {
	struct latent_probe *next;
	latent_function function; /* NULL once it is unregistered */
	void *data;
};

struct latent_tracepoint;
typedef void latent_sink_fn(struct latent_tracepoint *tracepoint, const uint64_t *values);

struct latent_tracepoint {
	struct latent_key key;
	struct latent_call call;
	struct latent_probe *first;
	struct latent_probe *direct; /* the only probe, if the call leads to it */
	latent_sink_fn *sink;        /* the recorder */
	uint64_t state[5];           /* the library's own */
};

LATENT_API_BEGIN
int latent_tracepoint_add(struct latent_tracepoint *tracepoint, latent_function probe, void *data,
                          int priority);
int latent_tracepoint_remove(struct latent_tracepoint *tracepoint, latent_function probe,
                             void *data);
LATENT_API_END

#define LATENT_TRACEPOINT(provider, name) LATENT_TRACEPOINT_(provider, name)
#define LATENT_TRACEPOINT_(provider, name) latent_tp_##provider##__##name
#define LATENT_TRACEPOINT_CALL_OFFSET 16

#define LATENT_PROBE(provider, name, probe) \
	LATENT_CHECKED(LATENT_JOIN(LATENT_TRACEPOINT(provider, name), _probe), probe)

#define LATENT_TRACEPOINT_DECLARATION(id, ...)                                                   \
	typedef void LATENT_JOIN(id,                                                             \
	                         _probe)(void *LATENT_EACH(LATENT_AS_PARAMETER, , __VA_ARGS__)); \
	LATENT_EXTERN struct latent_tracepoint id;                                               \
	LATENT_EXTERN LATENT_UNTRACED void LATENT_JOIN(id, _fire)(                               \
		struct latent_tracepoint * LATENT_EACH(LATENT_AS_PARAMETER, , __VA_ARGS__))

/* The recorder is in another module, so clang's checks of indirect calls would trap on it. */
#if !defined(__clang__)
#define LATENT_UNCHECKED
#elif __has_feature(kcfi)
#define LATENT_UNCHECKED __attribute__((no_sanitize("kcfi")))
#else
#define LATENT_UNCHECKED __attribute__((no_sanitize("cfi-icall")))
#endif

#define LATENT_LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

/* clang-format off */
#define LATENT_TRACEPOINT_DEFINITION(id, provider, name, ...)                                     \
	LATENT_TRACEPOINT_DECLARATION(id, __VA_ARGS__);                                           \
	LATENT_TRAMPOLINE(LATENT_JOIN(id, _trampoline), LATENT_JOIN(id, _probe),                  \
		provider "." name,                                                                \
		LATENT_STRING(id) " + " LATENT_STRING(LATENT_TRACEPOINT_CALL_OFFSET));            \
	struct latent_tracepoint id __attribute__((used)) = {                                     \
		LATENT_KEY_INIT(0), { LATENT_NULL, LATENT_NULL },                                 \
		LATENT_NULL, LATENT_NULL, LATENT_NULL, { 0 }                                      \
	};                                                                                        \
	__attribute__((noinline)) LATENT_UNCHECKED void LATENT_JOIN(id, _fire)(                   \
		struct latent_tracepoint *latent_ LATENT_EACH(LATENT_AS_PARAMETER, , __VA_ARGS__)) \
	{                                                                                         \
		LATENT_USDT(provider, name, LATENT_EACH(LATENT_AS_USDT_FORMAT, " ", __VA_ARGS__), \
			"n"(0) LATENT_EACH(LATENT_AS_USDT_OPERAND, , __VA_ARGS__));               \
		LATENT_FEED_SINK(__VA_ARGS__);                                                    \
		if (LATENT_LOAD(latent_->first))                                                  \
			LATENT_RUN_PROBES(id, __VA_ARGS__);                                       \
	}                                                                                         \
	LATENT_ITEM(LATENT_JOIN(id, _item), LATENT_NOTE_TRACEPOINTS, "latent_tracepoints", &id, 0, \
		(LATENT_COUNT(__VA_ARGS__) LATENT_EACH(LATENT_AS_KIND, , __VA_ARGS__)),           \
		provider ":" name LATENT_EACH(LATENT_AS_NAME, , __VA_ARGS__))

#define LATENT_FEED_SINK(...)                                                                     \
	do {                                                                                      \
		latent_sink_fn *latent_sink_ = LATENT_LOAD(latent_->sink);                        \
		if (latent_sink_) {                                                               \
			const uint64_t latent_values_[] = {                                       \
				LATENT_EACH(LATENT_AS_VALUE, , __VA_ARGS__) 0                     \
			};                                                                        \
			latent_sink_(latent_, latent_values_);                                    \
		}                                                                                 \
	} while (0)

#define LATENT_RUN_PROBES(id, ...)                                                                \
	do {                                                                                      \
		LATENT_GRACE_SECTION(latent_);                                                    \
		struct latent_probe *latent_probe_ = LATENT_LOAD(latent_->direct);                \
		if (__builtin_expect(latent_probe_ != LATENT_NULL, 1)) {                          \
			LATENT_CALLEE(LATENT_JOIN(id, _trampoline), LATENT_JOIN(id, _probe),      \
				latent_->call)(latent_probe_->data                                \
				LATENT_EACH(LATENT_AS_ARGUMENT, , __VA_ARGS__));                  \
			break;                                                                    \
		}                                                                                 \
		for (latent_probe_ = LATENT_LOAD(latent_->first); latent_probe_;                  \
		     latent_probe_ = LATENT_LOAD(latent_probe_->next)) {                          \
			latent_function latent_function_ = LATENT_LOAD(latent_probe_->function);  \
			if (latent_function_)                                                     \
				LATENT_REINTERPRET(LATENT_JOIN(id, _probe) *, latent_function_)(  \
					latent_probe_->data                                       \
					LATENT_EACH(LATENT_AS_ARGUMENT, , __VA_ARGS__));          \
		}                                                                                 \
	} while (0)
/* clang-format on */

#endif
