#include <string.h>

#include "cli/options/command.h"

enum {
    HELP_COLUMN = 28,
    HELP_WIDTH = 80
};

static void print_wrapped(FILE *out, const char *text, int column)
{
    if (column >= HELP_COLUMN - 1) {
        fputc('\n', out);
        column = 0;
    }
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column > HELP_COLUMN && column + 1 + length > HELP_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s%.*s", MAX(HELP_COLUMN - column, 1), "", length, text);
        text += length + (text[length] == ' ');
    }
    fputc('\n', out);
}

static void print_option(const struct cli_option *option, size_t offset UNUSED, void *context)
{
    FILE *out = context;

    if (!option->help)
        return;
    int column = option->letter ? fprintf(out, "  -%c, --%s", option->letter, option->name)
                                : fprintf(out, "      --%s", option->name);
    if (option->type != OPTION_FLAG)
        column +=
            fprintf(out, option->type == OPTION_OPTIONAL_TEXT ? "[=%s]" : " %s", option->value);
    print_wrapped(out, option->help, column);
}

/* Prints each line of the text after `first`, or for later lines `rest`, and `name`. */
static void print_lines(FILE *out, const char *text, const char *first, const char *rest,
                        const char *name)
{
    for (const char *prefix = first; *text; prefix = rest) {
        int length = (int)strcspn(text, "\n");
        fprintf(out, "%s%s%s%.*s\n", prefix, name, *name ? " " : "", length, text);
        text += length + (text[length] == '\n');
    }
}

void help_print_command(FILE *out, const struct command *command)
{
    print_lines(out, command->usage, "usage: runchart ", "       runchart ", command->name);
    fputc('\n', out);
    print_lines(out, command->about ? command->about : command->summary, "", "", "");
    fputs("\noptions:\n", out);
    options_each(command->options, print_option, out);
    print_wrapped(out, "show this help", fprintf(out, "  -h, --help"));
    if (command->examples) {
        fputs("\nexamples:\n", out);
        print_lines(out, command->examples, "  ", "  ", "");
    }
}

const struct command *command_after(command_list commands, const struct command *previous)
{
    const struct command *next = NULL;

    for (command_list command = commands; *command; command++)
        if ((*command)->order > (previous ? previous->order : 0) &&
            (!next || (*command)->order < next->order))
            next = *command;
    return next;
}

void help_print_overview(FILE *out, command_list commands)
{
    fputs("runchart shows where a run's time and memory went.\n\n"
          "usage: runchart -- COMMAND [ARG...]\n"
          "       runchart SUBCOMMAND [OPTION...]\n"
          "       runchart --version\n\n"
          "subcommands:\n",
          out);
    for (const struct command *each = NULL; (each = command_after(commands, each));)
        fprintf(out, "  %-11s %s\n", each->name, each->summary);
    fputs("\nexamples:\n"
          "  # record a build, and see what it cost\n"
          "  runchart -- make -j8\n"
          "  # read the recording again\n"
          "  runchart summary make.runchart\n\n"
          "'runchart SUBCOMMAND --help' has the options of each.\n",
          out);
}

int cli_usage_error(const struct command *command, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    cli_vfail(format, args);
    va_end(args);
    fprintf(stderr, "Try 'runchart %s%s--help'.\n", command ? command->name : "",
            command ? " " : "");
    return STATUS_BAD_INPUT;
}
