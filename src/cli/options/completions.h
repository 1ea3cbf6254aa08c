/* Shell completions and the manual page, written from the command tables. */
#ifndef RUNCHART_CLI_OPTIONS_COMPLETIONS_H
#define RUNCHART_CLI_OPTIONS_COMPLETIONS_H

#include "cli/options/command.h"

void completions_write_bash(FILE *out);
void completions_write_zsh(FILE *out);
void completions_write_fish(FILE *out);
void manual_write(FILE *out);

/* The listed command that follows `previous` (NULL: the first) in the help's order, or NULL. */
const struct command *command_after(const struct command *previous);

#endif
