/*
 * The room that `latent cc` leaves in an x86-64 module for the code of hooked sites. Its note is
 * LATENT_NOTE_HOOK_SPACE.
 *
 * A page of data comes first, and begins with the address of the code's personality routine. One
 * FDE covers the rest, which is cut into slots. It says that a frame lies beneath the return
 * address, except at the first instruction of a slot and at a direct jump.
 */
#ifndef ABI_HOOK_CODE_H
#define ABI_HOOK_CODE_H

#define HOOK_SPACE_VERSION 1

#define HOOK_SPACE_DATA 4096
#define HOOK_CODE_SIZE 512
#define HOOK_CODE_FRAME 328

/* How many slots a module has. */
#define HOOK_CODES_IN_PROGRAM 64
#define HOOK_CODES_IN_LIBRARY 16

#endif
