/* What the commands say to the user, and what they know about the terminal. */
#ifndef RUNCHART_CLI_TERMINAL_TERMINAL_H
#define RUNCHART_CLI_TERMINAL_TERMINAL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

enum {
    STATUS_OK = 0,
    STATUS_LIMIT_FAILED = 1,
    STATUS_BAD_INPUT = 2, /* bad usage too */
    STATUS_CANNOT_RECORD = 125,
};

/* Messages for stderr, made safe for a terminal. The failing ones return STATUS_BAD_INPUT. */
int cli_fail(const char *format, ...) PRINTF_LIKE(1, 2);
int cli_vfail(const char *format, va_list args) PRINTF_LIKE(1, 0);
void cli_warn(const char *format, ...) PRINTF_LIKE(1, 2);
void cli_note(const char *format, ...) PRINTF_LIKE(1, 2);

/* Flushes standard output, and turns a failed write into an error. Returns the exit status. */
int cli_finish_output(int status);

/* Whether to colour what goes to the stream, and the columns that it has. */
bool cli_wants_colour(FILE *stream);
size_t cli_width(FILE *stream);

#endif
