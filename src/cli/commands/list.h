/* The list of commands, which the build writes from the names of the files in this folder. */
#ifndef RUNCHART_CLI_COMMANDS_LIST_H
#define RUNCHART_CLI_COMMANDS_LIST_H

#include "cli/options/command.h"

extern const struct command *const all_commands[];

#endif
