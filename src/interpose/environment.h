/* A new program's environment: with the invitation if it can join, without if that would harm. */
#ifndef INTERPOSE_ENVIRONMENT_H
#define INTERPOSE_ENVIRONMENT_H

#include "record/invitation.h"

enum environment_state {
	ENVIRONMENT_INVITES,
	ENVIRONMENT_CLEARED, /* either variable is gone */
	ENVIRONMENT_RIVAL,   /* it invites to another recording */
};

/* @entries may be NULL, here and below. */
enum environment_state environment_state(char *const *entries, const struct invitation *invitation);

/* What the loader would preload: the last such entry's value, or NULL. */
const char *environment_preload(char *const *entries);

/* The bytes of room that these two need. Neither changes @entries. */
size_t environment_room(char *const *entries, const struct invitation *invitation);
char **environment_invite(char *const *entries, const struct invitation *invitation, void *room,
                          size_t room_size) __attribute__((nonnull(2, 3)));
char **environment_uninvite(char *const *entries, const struct invitation *invitation, void *room)
	__attribute__((nonnull(2, 3)));

#endif
