/* The options that all commands which read INPUT share, and what they print while it loads. */
#ifndef RUNCHART_CLI_OPTIONS_INPUT_H
#define RUNCHART_CLI_OPTIONS_INPUT_H

#include "cli/options/command.h"
#include "cli/terminal/progress.h"
#include "load/load.h"

/* A zeroed one gives the defaults. */
struct input_settings {
    const char *from, *to;
    const char *output; /* what the command will write, which must not be an input; or NULL */
    struct import_settings import;
};

/* For a command's table: {.type = OPTION_GROUP, .offset = ..., .group = input_options}. */
extern const struct cli_option input_options[];

/*
 * Reads the operands into one finished run, joined and cropped, for the caller to run_free.
 * Returns STATUS_OK, or STATUS_BAD_INPUT after printing the error. Warnings are left in the run.
 */
int input_load(const struct command *command, const struct input_settings *settings,
               char *const *paths, size_t count, struct run **out);

/* For a command that calls src/load itself. It must not move between the two calls below. */
struct loading {
    struct load_options options;
    struct error err;
    struct progress progress;
};

/* Fills in the options for `count` operands. STATUS_OK, or STATUS_BAD_INPUT after a usage error. */
int input_begin(const struct command *command, const struct input_settings *settings, size_t count,
                struct loading *loading);

/* Erases the progress bar, prints `err` if rc is negative, and returns the exit status. */
int input_end(struct loading *loading, int rc);

/* Prints the run's warnings to stderr, for a command whose output has no place for them. */
void input_print_warnings(const struct run *run);

#endif
