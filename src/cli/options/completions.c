#include "cli/options/completions.h"

#include <string.h>

/* What an option's value can be completed from. */
enum source {
    SOURCE_NO_VALUE,
    SOURCE_NOTHING,
    SOURCE_CHOICES,
    SOURCE_FILES,
    SOURCE_FOLDERS,
};

struct script {
    FILE *out;
    const struct command *command;
};

static enum source source_of(const struct cli_option *option)
{
    if (option->type == OPTION_FLAG || option->type == OPTION_OPTIONAL_TEXT)
        return SOURCE_NO_VALUE;
    if (strncmp(option->value, "FILE", 4) == 0 || strcmp(option->value, "EXE") == 0)
        return SOURCE_FILES;
    if (strcmp(option->value, "DIR") == 0)
        return SOURCE_FOLDERS;
    return strchr(option->value, '|') ? SOURCE_CHOICES : SOURCE_NOTHING;
}

static void write_choices(FILE *out, const char *choices)
{
    for (; *choices; choices++)
        fputc(*choices == '|' ? ' ' : *choices, out);
}

/* Writes text that stands between single quotes, with a backslash before each of `special`. */
static void write_quoted(FILE *out, const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fprintf(out, "%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

static void write_bash_name(const struct cli_option *option, size_t offset UNUSED, void *context)
{
    if (option->help)
        fprintf(context, " --%s", option->name);
}

static void write_bash_value(const struct cli_option *option, size_t offset UNUSED, void *context)
{
    const struct script *script = context;
    enum source source = source_of(option);

    if (source == SOURCE_NO_VALUE)
        return;
    fprintf(script->out, "    '%s --%s'", script->command->name, option->name);
    if (option->letter)
        fprintf(script->out, " | '%s -%c'", script->command->name, option->letter);
    if (source == SOURCE_CHOICES) {
        fputs(") kind=words words='", script->out);
        write_choices(script->out, option->value);
        fputs("' ;;\n", script->out);
    } else {
        fprintf(script->out, ") kind=%s ;;\n",
                source == SOURCE_FILES     ? "files"
                : source == SOURCE_FOLDERS ? "folders"
                                           : "nothing");
    }
}

static const char bash_body[] =
    "_runchart() {\n"
    "    local current=${COMP_WORDS[COMP_CWORD]} name=${COMP_WORDS[1]} first=2\n"
    "    local kind words options takes_command word i\n"
    "    COMPREPLY=()\n"
    "    if [[ $name == -* && $COMP_CWORD -gt 1 ]]; then name=record first=1; fi\n"
    "    _runchart_command \"$name\"\n"
    "    for ((i = first; i < COMP_CWORD; i++)); do\n"
    "        word=${COMP_WORDS[i]}\n"
    "        if [[ $word == -- && $takes_command ]]; then\n"
    "            if declare -F _command_offset >/dev/null; then\n"
    "                _command_offset $((i + 1))\n"
    "                return\n"
    "            fi\n"
    "            kind=files\n"
    "            if ((COMP_CWORD == i + 1)); then kind=commands; fi\n"
    "        fi\n"
    "    done\n"
    "    # Bash splits --name=value into three words.\n"
    "    word=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    if [[ $current == = ]]; then\n"
    "        current=\n"
    "    elif [[ $word == = ]]; then\n"
    "        word=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    fi\n"
    "    [[ $kind ]] || _runchart_value \"$name $word\"\n"
    "    if ((COMP_CWORD == 1)) || [[ $name == help ]]; then\n"
    "        kind=words words=\"$(_runchart_names) help --help --version\"\n"
    "    elif [[ ! $kind && $current == -* ]]; then\n"
    "        kind=words words=\"$options --help\"\n"
    "    fi\n"
    "    case ${kind:-files} in\n"
    "    words) mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\") ;;\n"
    "    commands) mapfile -t COMPREPLY < <(compgen -c -- \"$current\") ;;\n"
    "    folders) compopt -o dirnames 2>/dev/null ;;\n"
    "    files) compopt -o default 2>/dev/null ;;\n"
    "    esac\n"
    "    return 0\n"
    "}\n\n"
    "complete -F _runchart runchart\n";

void completions_write_bash(FILE *out, command_list commands)
{
    fputs("# shellcheck shell=bash\n# Written by: runchart completions bash\n\n"
          "_runchart_names() {\n    echo",
          out);
    for (const struct command *each = NULL; (each = command_after(commands, each));)
        fprintf(out, " %s", each->name);
    fputs("\n}\n\n_runchart_command() {\n    case $1 in\n", out);
    for (const struct command *each = NULL; (each = command_after(commands, each));) {
        fprintf(out, "    %s) %soptions='", each->name,
                each->takes_command ? "takes_command=1 " : "");
        options_each(each->options, write_bash_name, out);
        fputs("' ;;\n", out);
    }
    fputs("    esac\n}\n\n_runchart_value() {\n    case $1 in\n", out);
    for (const struct command *each = NULL; (each = command_after(commands, each));)
        options_each(each->options, write_bash_value, &(struct script){out, each});
    fputs("    esac\n}\n\n", out);
    fputs(bash_body, out);
}

static void write_zsh_option(const struct cli_option *option, size_t offset UNUSED, void *context)
{
    FILE *out = context;
    enum source source = source_of(option);
    bool has_value = source != SOURCE_NO_VALUE, optional = option->type == OPTION_OPTIONAL_TEXT;

    if (!option->help)
        return;
    fprintf(out, " \\\n            %s", option->type == OPTION_TEXT_LIST ? "'*'" : "");
    if (option->letter)
        fprintf(out, "{-%c%s,", option->letter, has_value ? "+" : "");
    fprintf(out, "--%s%s%s'[", option->name,
            optional    ? "=-"
            : has_value ? "="
                        : "",
            option->letter ? "}" : "");
    write_quoted(out, option->help, "[]:\\");
    fputc(']', out);
    if (has_value || optional) {
        fputs(optional ? "::" : ":", out);
        write_quoted(out, option->value, ":");
        fputc(':', out);
    }
    if (source == SOURCE_CHOICES) {
        fputc('(', out);
        write_choices(out, option->value);
        fputc(')', out);
    }
    fprintf(out, "%s'",
            source == SOURCE_FILES     ? "_files"
            : source == SOURCE_FOLDERS ? "_files -/"
                                       : "");
}

void completions_write_zsh(FILE *out, command_list commands)
{
    fputs("#compdef runchart\n# Written by: runchart completions zsh\n\n"
          "_runchart() {\n    local -a subcommands=(\n",
          out);
    for (const struct command *each = NULL; (each = command_after(commands, each));) {
        fprintf(out, "        '%s:", each->name);
        write_quoted(out, each->summary, "");
        fputs("'\n", out);
    }
    fputs("    )\n"
          "    if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
          "        _describe subcommand subcommands\n"
          "        return\n"
          "    elif [[ $words[2] == -* ]]; then\n"
          "        words[1]=record\n"
          "    else\n"
          "        shift words\n"
          "        ((CURRENT--))\n"
          "    fi\n"
          "    case $words[1] in\n",
          out);
    for (const struct command *each = NULL; (each = command_after(commands, each));) {
        fprintf(out, "    %s)\n        _arguments -s -S '(- *)'{-h,--help}'[show the help]'",
                each->name);
        options_each(each->options, write_zsh_option, out);
        fprintf(out, " \\\n            '%s' ;;\n",
                each->takes_command ? "*:::command:_normal" : "*:file:_files");
    }
    fputs("    esac\n}\n\n"
          "if [[ $funcstack[1] == _runchart ]]; then\n    _runchart \"$@\"\n"
          "else\n    compdef _runchart runchart\nfi\n",
          out);
}

static void write_fish_option(const struct cli_option *option, size_t offset UNUSED, void *context)
{
    static const char *const values[] = {
        [SOURCE_NO_VALUE] = "",
        [SOURCE_NOTHING] = " -x",
        [SOURCE_CHOICES] = " -xa '",
        [SOURCE_FILES] = " -rF",
        [SOURCE_FOLDERS] = " -xa '(__fish_complete_directories)'",
    };
    const struct script *script = context;
    FILE *out = script->out;

    if (!option->help)
        return;
    fprintf(out, "complete -c runchart -n '__runchart_in %s' -l %s", script->command->name,
            option->name);
    if (option->letter)
        fprintf(out, " -s %c", option->letter);
    fputs(values[source_of(option)], out);
    if (source_of(option) == SOURCE_CHOICES) {
        write_choices(out, option->value);
        fputc('\'', out);
    }
    fputs(" -d '", out);
    write_quoted(out, option->help, "\\");
    fputs("'\n", out);
}

void completions_write_fish(FILE *out, command_list commands)
{
    fputs(
        "# Written by: runchart completions fish\n\n"
        "function __runchart_in\n"
        "    set -l words (commandline -opc)\n"
        "    contains -- -- $words; and return 1\n"
        "    string match -q -- '-*' \"$words[2]\"; and set words[2] record\n"
        "    test \"$words[2]\" = \"$argv[1]\"\n"
        "end\n\n"
        "function __runchart_recorded\n"
        "    set -l words (commandline -opc) (commandline -ct)\n"
        "    set -l dashes (contains -i -- -- $words[1..-2]); or return\n"
        "    complete -C (string join -- ' ' $words[(math $dashes + 1)..-1])\n"
        "end\n\n"
        "complete -c runchart -n 'contains -- -- (commandline -opc)' -fa '(__runchart_recorded)'\n"
        "complete -c runchart -s h -l help -d 'show the help'\n"
        "complete -c runchart -n __runchart_in -l version -d 'show the version'\n",
        out);
    for (const struct command *each = NULL; (each = command_after(commands, each));) {
        fprintf(out, "\ncomplete -c runchart -n '__runchart_in; or __runchart_in help' -fa %s -d '",
                each->name);
        write_quoted(out, each->summary, "\\");
        fputs("'\n", out);
        options_each(each->options, write_fish_option, &(struct script){out, each});
    }
}
