/* Where the command keeps files that it can make again. */
#ifndef CLI_BASE_CACHE_H
#define CLI_BASE_CACHE_H

/*
 * Makes the folder @name in the user's cache, or under /tmp for a user who has none, and returns
 * its path, allocated. Nobody else can write there. Ends latent with a message if it cannot.
 */
char *cache_folder(const char *name);

/* The same, but NULL if it cannot. */
char *cache_try_folder(const char *name);

#endif
