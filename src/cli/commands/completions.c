#include <string.h>

#include "cli/commands/list.h"
#include "cli/options/completions.h"

extern const struct command completions_command;

static int run_completions(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*write)(FILE *out, command_list commands);
    } forms[] = {{"bash", completions_write_bash},
                 {"zsh", completions_write_zsh},
                 {"fish", completions_write_fish},
                 {"man", manual_write}};
    int status, count = options_parse(&completions_command, argc, argv, NULL, &status);

    if (count < 0)
        return status;
    for (size_t i = 0; count == 1 && i < COUNT_OF(forms); i++) {
        if (strcmp(argv[0], forms[i].name) == 0) {
            forms[i].write(stdout, all_commands);
            return cli_finish_output(STATUS_OK);
        }
    }
    return cli_usage_error(&completions_command, "name one of bash, zsh, fish and man");
}

const struct command completions_command = {
    .name = "completions",
    .order = 120,
    .summary = "print a shell's completions, or the manual page",
    .usage = "bash|zsh|fish|man",
    .about = "Prints the completion script for a shell, or the manual page. Installing puts\n"
             "them in place; this is for a program that was copied, or came from pip.",
    .examples = "# in ~/.bashrc\n"
                "source <(runchart completions bash)\n"
                "# read the manual page\n"
                "runchart completions man | man -l -",
    .run = run_completions,
};
