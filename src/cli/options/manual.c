/* The manual page, in man(7) markup. */
#include <string.h>

#include "base/text.h"
#include "cli/options/completions.h"
#include "cli/options/input.h"

/* Writes `size` bytes of UTF-8 that must not be taken for markup, or respelt typographically. */
static void write_text(FILE *out, const char *text, size_t size)
{
    for (size_t at = 0, length; at < size; at += MAX(length, 1)) {
        uint32_t character = '?';

        length = utf8_decode(text + at, size - at, &character);
        if (character >= 0x80)
            fprintf(out, "\\[u%04X]", (unsigned)character);
        else if (character == '\\' || character == '-')
            fputs(character == '-' ? "\\-" : "\\e", out);
        else if (character == '\'' || character == '`')
            fputs(character == '`' ? "\\(ga" : "\\(aq", out);
        else if (character == '^' || character == '~')
            fputs(character == '^' ? "\\(ha" : "\\(ti", out);
        else
            fprintf(out, "%s%c", character == '.' && at == 0 ? "\\&" : "", (int)character);
    }
}

/* Writes each line after `prefix`. An empty one starts a paragraph, and an indented one a line. */
static void write_lines(FILE *out, const char *text, const char *prefix)
{
    while (*text) {
        size_t length = strcspn(text, "\n");

        fputs(length ? prefix : ".PP", out);
        write_text(out, text, length);
        fputc('\n', out);
        text += length + (text[length] == '\n');
    }
}

static void write_option(const struct cli_option *option, size_t offset UNUSED, void *context)
{
    FILE *out = context;
    bool optional = option->type == OPTION_OPTIONAL_TEXT;

    if (!option->help)
        return;
    fputs(".TP\n", out);
    if (option->letter)
        fprintf(out, "\\fB\\-%c\\fR, ", option->letter);
    fputs("\\fB\\-\\-", out);
    write_text(out, option->name, strlen(option->name));
    if (option->type != OPTION_FLAG) {
        fputs(optional ? "\\fR[=\\fI" : "\\fR \\fI", out);
        write_text(out, option->value, strlen(option->value));
    }
    fputs(optional ? "\\fR]\n" : "\\fR\n", out);
    write_lines(out, option->help, "");
}

static void write_own_options(FILE *out, const struct command *command)
{
    for (const struct cli_option *option = command->options;
         option && (option->name || option->group); option++) {
        if (!option->group)
            write_option(option, 0, out);
        else if (option->group == input_options)
            fputs(".PP\nIt also takes the\n.BR \"INPUT OPTIONS\" .\n", out);
        else
            options_each(option->group, write_option, out);
    }
}

static void write_command(FILE *out, const struct command *command)
{
    char prefix[64];

    snprintf(prefix, sizeof(prefix), "\\fBrunchart %s\\fR ", command->name);
    fprintf(out, ".SS %s\n.nf\n", command->name);
    write_lines(out, command->usage, prefix);
    fputs(".fi\n.PP\n", out);
    write_lines(out, command->about ? command->about : command->summary, "");
    write_own_options(out, command);
    if (command->examples) {
        fputs(".PP\n.RS 4\n.nf\n", out);
        write_lines(out, command->examples, "");
        fputs(".fi\n.RE\n", out);
    }
}

void manual_write(FILE *out, command_list commands)
{
    fputs(".TH RUNCHART 1 \"\" \"runchart " RUNCHART_VERSION "\" \"User Commands\"\n"
          ".nh\n.ad l\n"
          ".SH NAME\n"
          "runchart \\- show where a run's time and memory went\n"
          ".SH SYNOPSIS\n"
          ".B runchart \\-\\-\n.IR COMMAND \" [\" ARG ...]\n.br\n"
          ".B runchart\n.IR SUBCOMMAND \" [\" OPTION ...]\n"
          ".SH DESCRIPTION\n"
          ".B runchart\n"
          "records a command's processes, CPU, memory, disks and GPUs, and names what held\n"
          "it back.\n"
          "It shows the run as text, a page or a picture, and compares it with others.\n"
          ".PP\nAn\n.I INPUT\n"
          "is a recording, or a boot log, build log, trace, GPU log or profile, as a file,\n"
          "folder or archive.\n"
          "Its format is recognised by its content, and\n.B \\-\nis standard input.\n"
          "Durations take ms, s, m or h; a bare number is seconds.\n"
          ".SH SUBCOMMANDS\n",
          out);
    for (const struct command *each = NULL; (each = command_after(commands, each));)
        write_command(out, each);
    fputs(".SH INPUT OPTIONS\n", out);
    options_each(input_options, write_option, out);
    fputs(".SH ENVIRONMENT\n"
          ".TP\n.B NO_COLOR\nTurns colour off.\n"
          ".TP\n.B RUNCHART_SOCKET\nSet for a recorded command: where its marks go.\n"
          ".SH EXIT STATUS\n"
          ".B record\n"
          "exits as its command did; with 125 if it could not start recording, and with 126\n"
          "or 127 if the command could not be run.\n"
          "The other subcommands exit with 0, with 1 for a failed\n.BR \\-\\-fail\\-if ,\n"
          "and with 2 for bad usage or input.\n"
          ".SH SEE ALSO\n.BR perf (1),\n.BR time (1),\n"
          "and the guides in share/doc/runchart under the installation prefix.\n",
          out);
}
