#include <string.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "cli/commands/list.h"

static const struct command *find_command(const char *name)
{
    for (command_list command = all_commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

static bool has_separator(char **argv)
{
    for (; *argv; argv++)
        if (strcmp(*argv, "--") == 0)
            return true;
    return false;
}

static int help(const char *name)
{
    const struct command *command = name ? find_command(name) : NULL;

    if (name && !command)
        return cli_usage_error(NULL, "there is no subcommand '%s'", name);
    if (command)
        help_print_command(stdout, command);
    else
        help_print_overview(stdout, all_commands);
    return cli_finish_output(STATUS_OK);
}

int main(int argc, char **argv)
{
#ifdef __GLIBC__
    /* Otherwise glibc raises it as large arrays are freed, and then keeps their memory. */
    mallopt(M_MMAP_THRESHOLD, 512 * 1024);
#endif
    if (argc < 2) {
        help_print_overview(stderr, all_commands);
        return STATUS_BAD_INPUT;
    }
    const char *first = argv[1];
    const struct command *command = find_command(first), *record = find_command("record");

    if (command)
        return command->run(argc - 1, argv + 1);
    if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0) {
        puts("runchart " RUNCHART_VERSION);
        return cli_finish_output(STATUS_OK);
    }
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0)
        return help(argv[2]);
    if (first[0] == '-' && record && has_separator(argv))
        return record->run(argc, argv);
    if (first[0] == '-')
        return cli_usage_error(NULL, "unknown option %s", first);
    return cli_usage_error(NULL, "there is no subcommand '%s'; to record it, run: runchart -- %s%s",
                           first, first, argc > 2 ? " ..." : "");
}
