#include <getopt.h>
#include <string.h>

#include "base/buffer.h"
#include "base/parse.h"
#include "cli/options/command.h"

enum {
    FIRST_LONG_CODE = 256 /* getopt_long returns this plus an option's index, or else its letter */
};

struct entry {
    const struct cli_option *option;
    size_t offset;
};

/* A command's table in the forms that getopt_long takes. */
struct parser {
    const struct command *command;
    void *settings;
    ARRAY(struct entry) entries;
    ARRAY(struct option) names;
    struct buffer letters;
    bool failed;
};

static const struct cli_option help_option = {"help", 'h', OPTION_FLAG};

static void each_from(const struct cli_option *option, size_t base,
                      void (*visit)(const struct cli_option *, size_t, void *), void *context)
{
    for (; option && (option->name || option->group); option++) {
        if (option->group)
            each_from(option->group, base + option->offset, visit, context);
        else
            visit(option, base + option->offset, context);
    }
}

void options_each(const struct cli_option *options,
                  void (*visit)(const struct cli_option *option, size_t offset, void *context),
                  void *context)
{
    each_from(options, 0, visit, context);
}

static void declare(const struct cli_option *option, size_t offset, void *context)
{
    static const char *const colons[] = {
        [no_argument] = "", [required_argument] = ":", [optional_argument] = "::"};
    struct parser *parser = context;
    int argument = option->type == OPTION_FLAG            ? no_argument
                   : option->type == OPTION_OPTIONAL_TEXT ? optional_argument
                                                          : required_argument;
    struct option name = {option->name, argument, NULL,
                          FIRST_LONG_CODE + (int)parser->entries.count};

    if (option->letter)
        buffer_printf(&parser->letters, "%c%s", option->letter, colons[argument]);
    parser->failed |= !ARRAY_PUSH(&parser->names, name) ||
                      !ARRAY_PUSH(&parser->entries, (struct entry){option, offset});
}

static const struct entry *option_of(const struct parser *parser, int code)
{
    if (code >= FIRST_LONG_CODE)
        return &parser->entries.items[code - FIRST_LONG_CODE];
    ARRAY_EACH(entry, &parser->entries)
        if (code != 0 && entry->option->letter == code)
            return entry;
    return NULL;
}

static bool is_choice(const char *choices, const char *value)
{
    for (const char *at = choices;; at++) {
        size_t length = strcspn(at, "|");
        if (length == strlen(value) && strncmp(at, value, length) == 0)
            return true;
        at += length;
        if (!*at)
            return false;
    }
}

/* Returns NULL, or what the value should have been. */
static const char *store(const struct cli_option *option, void *field, const char *value)
{
    if (option->type == OPTION_TEXT && strchr(option->value, '|') &&
        !is_choice(option->value, value))
        return option->value;
    switch (option->type) {
    case OPTION_TEXT_LIST:
        return ARRAY_PUSH((text_list *)field, value) ? NULL : "more memory";
    case OPTION_INT:
        return parse_int(value, field) && *(int64_t *)field >= 0 ? NULL : "a whole number";
    case OPTION_NUMBER:
        return parse_double(value, field) ? NULL : "a number";
    case OPTION_DURATION:
        return parse_duration(value, field) ? NULL : "a duration such as 100ms, 1.5s, 2m or 1h";
    case OPTION_SIZE:
        return parse_size(value, field) ? NULL : "a size such as 500M or 4GiB";
    default:
        *(const char **)field = value;
        return NULL;
    }
}

static int apply(struct parser *parser, const struct entry *entry, const char *value)
{
    const struct cli_option *option = entry->option;
    void *field = (char *)parser->settings + entry->offset;

    if (option->type == OPTION_FLAG) {
        *(bool *)field = true;
        return 0;
    }
    const char *wanted = store(option, field, value);
    if (wanted)
        return cli_usage_error(parser->command, "--%s needs %s, not '%s'", option->name, wanted,
                               value);
    if ((option->flags & OPTION_ABOVE_ZERO) && *(int64_t *)field == 0)
        return cli_usage_error(parser->command, "--%s must be more than 0", option->name);
    return 0;
}

/* Reads one option. Returns false, with the exit status, after an error or the help. */
static bool parse_option(struct parser *parser, int argc, char **argv, int *status)
{
    const struct command *command = parser->command;
    const char *word = argv[optind];
    int code = getopt_long(argc, argv, buffer_text(&parser->letters), parser->names.items, NULL);
    const struct entry *entry = option_of(parser, code == '?' || code == ':' ? optopt : code);
    size_t length = strcspn(word, "=");

    /* A script's abbreviation would stop working when an option is added, so none is taken. */
    if (word[1] == '-' && (!entry || strlen(entry->option->name) != length - 2))
        *status = cli_usage_error(command, "unknown option %.*s", (int)length, word);
    else if (!entry)
        *status = cli_usage_error(command, "unknown option -%c", optopt);
    else if (code == '?')
        *status = cli_usage_error(command, "--%s takes no value", entry->option->name);
    else if (code == ':')
        *status = cli_usage_error(command, "--%s needs a value: %s", entry->option->name,
                                  entry->option->value);
    else if (entry->option != &help_option)
        return (*status = apply(parser, entry, optarg ? optarg : "")) == STATUS_OK;
    else {
        help_print_command(stdout, command);
        *status = cli_finish_output(STATUS_OK);
    }
    return false;
}

/*
 * A negative number is an operand, so that its command can say what is wrong with it. So is a query
 * that begins with a comment.
 */
static bool is_option(const char *argument)
{
    return argument[0] == '-' && !strchr("0123456789.", argument[1]) &&
           strncmp(argument, "-- ", 3) != 0;
}

static int parse_arguments(struct parser *parser, int argc, char **argv, int *status)
{
    bool options_over = false;
    int count = 0;

    for (optind = 1; optind < argc;) {
        if (options_over || !is_option(argv[optind])) {
            argv[count++] = argv[optind++];
            options_over |= parser->command->takes_command;
        } else if (strcmp(argv[optind], "--") == 0) {
            options_over = true;
            optind++;
        } else if (!parse_option(parser, argc, argv, status)) {
            return -1;
        }
    }
    argv[count] = NULL;
    return count;
}

int options_parse(const struct command *command, int argc, char **argv, void *settings, int *status)
{
    struct parser parser = {command, settings};

    /* Move no arguments, and print no messages. */
    buffer_puts(&parser.letters, "+:");
    declare(&help_option, 0, &parser);
    options_each(command->options, declare, &parser);
    parser.failed |= !ARRAY_PUSH(&parser.names, (struct option){0}) || parser.letters.failed;

    *status = parser.failed ? cli_fail("out of memory") : STATUS_OK;
    int count = parser.failed ? -1 : parse_arguments(&parser, argc, argv, status);
    ARRAY_FREE(&parser.entries);
    ARRAY_FREE(&parser.names);
    buffer_free(&parser.letters);
    return count;
}
