/* Shell completions and the manual page, written from the command tables. */
#ifndef RUNCHART_CLI_OPTIONS_COMPLETIONS_H
#define RUNCHART_CLI_OPTIONS_COMPLETIONS_H

#include "cli/options/command.h"

void completions_write_bash(FILE *out, command_list commands);
void completions_write_zsh(FILE *out, command_list commands);
void completions_write_fish(FILE *out, command_list commands);
void manual_write(FILE *out, command_list commands);

#endif
