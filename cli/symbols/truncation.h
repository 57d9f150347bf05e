/* Others may cut a file short while it is mapped, as `cp` does. */
#ifndef CLI_SYMBOLS_TRUNCATION_H
#define CLI_SYMBOLS_TRUNCATION_H

/* From now on, what has been cut from a mapped file reads as zeros, with a warning. */
void survive_truncation(void);

#endif
