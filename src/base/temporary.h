/* Files that must not outlast the process, even if Ctrl-C or another signal ends it. */
#ifndef RUNCHART_BASE_TEMPORARY_H
#define RUNCHART_BASE_TEMPORARY_H

/*
 * Has the file removed if a signal ends the process before temporary_forget. The caller keeps the
 * name in place until then. A signal that is ignored, blocked or handled stays so. For one thread.
 */
void temporary_remember(const char *path);
void temporary_forget(const char *path);

#endif
