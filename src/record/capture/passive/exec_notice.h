/*
 * Notice that a program has started somewhere on the machine: glibc's loader opens its cache just
 * after each exec, which inotify reports to anybody. It says neither who it was nor how many, and
 * static programs give none, so it only tells when a look is worth while.
 */
#ifndef RUNCHART_RECORD_CAPTURE_PASSIVE_EXEC_NOTICE_H
#define RUNCHART_RECORD_CAPTURE_PASSIVE_EXEC_NOTICE_H

/* A descriptor that becomes readable, for the caller to close; or -1 if none is to be had. */
int exec_notice_open(void);

/* Makes it wait for the next program. */
void exec_notice_clear(int fd);

#endif
