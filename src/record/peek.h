/* Reading what the program points to, which may be nowhere. Safe at any instruction. */
#ifndef RECORD_PEEK_H
#define RECORD_PEEK_H

#include <stddef.h>
#include <stdint.h>

/* 0 if the aligned word at @address cannot be read. */
uint64_t peek_word(uintptr_t address);

/*
 * Appends at most @room bytes of @string at *@to, which has space for one more, and moves that on.
 * Returns the string's word in a payload.
 */
uint64_t peek_string(char **to, size_t room, uintptr_t string);

#endif
