/* A command of the program. One table gives its parsing, help, manual page and completions. */
#ifndef RUNCHART_CLI_OPTIONS_COMMAND_H
#define RUNCHART_CLI_OPTIONS_COMMAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "base/array.h"
#include "cli/terminal/terminal.h"

typedef ARRAY(const char *) text_list;

/* The type of the field that an option sets. An option that is not given leaves it alone. */
enum option_type {
    OPTION_FLAG,          /* bool */
    OPTION_TEXT,          /* const char * */
    OPTION_OPTIONAL_TEXT, /* const char *: "" for --name, VALUE for --name=VALUE */
    OPTION_TEXT_LIST,     /* text_list: may be repeated; the command frees it */
    OPTION_INT,           /* int64_t, not negative */
    OPTION_NUMBER,        /* double */
    OPTION_DURATION,      /* int64_t nanoseconds */
    OPTION_SIZE,          /* int64_t bytes */
    OPTION_GROUP,         /* a struct that the options in `group` fill */
};

enum {
    OPTION_ABOVE_ZERO = 1 /* refuses 0, which an int64_t field uses for "not given" */
};

/* A table of these ends with a zeroed one. */
struct cli_option {
    const char *name; /* without the dashes */
    char letter;      /* or 0 */
    enum option_type type;
    size_t offset;     /* of the field in the command's settings */
    const char *value; /* "FILE", "DIR", "N"; or the choices, "csv|json", which are enforced */
    const char *help;  /* NULL hides the option */
    const struct cli_option *group;
    unsigned flags;
};

struct command {
    const char *name;
    int order;            /* its place in the list of commands; 0 hides it */
    const char *summary;  /* one line */
    const char *usage;    /* what follows the name; one form a line */
    const char *about;    /* paragraphs, wrapped at 80 columns; or NULL */
    const char *examples; /* lines, each command after a "# comment" line */
    const struct cli_option *options;
    bool takes_command;                /* options end at the first operand */
    int (*run)(int argc, char **argv); /* argv[0] is the name; returns the exit status */
};

/* Commands in no particular order, then NULL. */
typedef const struct command *const *command_list;

/* The listed command that follows `previous` (NULL: the first) in the help's order, or NULL. */
const struct command *command_after(command_list commands, const struct command *previous);

/*
 * Fills `settings` from the options, and moves the operands to argv[0..], with a NULL after them.
 * Returns their number. Otherwise it has printed the help or an error, and returns -1 with the
 * exit status in *status.
 */
int options_parse(const struct command *command, int argc, char **argv, void *settings,
                  int *status);

/* Calls `visit` for each option, groups flattened, with the offset in the command's settings. */
void options_each(const struct cli_option *options,
                  void (*visit)(const struct cli_option *option, size_t offset, void *context),
                  void *context);

void help_print_command(FILE *out, const struct command *command);
void help_print_overview(FILE *out, command_list commands);

/* Prints the message, and where the command's help is. `command` may be NULL. STATUS_BAD_INPUT. */
int cli_usage_error(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
