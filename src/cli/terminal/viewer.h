/* Shows a file on the user's desktop. */
#ifndef RUNCHART_CLI_TERMINAL_VIEWER_H
#define RUNCHART_CLI_TERMINAL_VIEWER_H

#include "base/error.h"

/* Starts the user's browser or viewer on a file, and does not wait for it to close. */
int viewer_open(const char *path, struct error *err);

#endif
