/* The options and the loading that all commands which read INPUT share. */
#ifndef RUNCHART_CLI_INPUT_H
#define RUNCHART_CLI_INPUT_H

#include "cli/options/command.h"
#include "import/import.h"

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

/* The same, but with a run for each source, neither joined nor cropped. */
int input_load_each(const struct command *command, const struct input_settings *settings,
                    char *const *paths, size_t count, struct imported *out);

/* Makes one finished run of them, and frees them. */
int input_join(struct imported *imported, struct run **out, struct error *err);

/* Applies --from and --to. Returns STATUS_OK, or STATUS_BAD_INPUT after printing the error. */
int input_crop(const struct command *command, const struct input_settings *settings,
               struct run *run);

/* Prints the run's warnings to stderr, for a command whose output has no place for them. */
void input_print_warnings(const struct run *run);

/* STATUS_OK, or STATUS_BAD_INPUT after printing that the output would replace an input. */
int input_check_output(const char *output, char *const *paths, size_t count);

#endif
