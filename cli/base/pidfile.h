#ifndef CLI_BASE_PIDFILE_H
#define CLI_BASE_PIDFILE_H

/*
 * The running process that the file at @path names, or 0 if there is none for now. A process that
 * is younger than the file has only inherited the number. Exits if it is no pid file.
 */
int pidfile_read(const char *path);

#endif
