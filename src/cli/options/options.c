#include <string.h>

#include "base/parse.h"
#include "cli/options/command.h"

struct search {
    const char *name; /* or NULL, to search by letter */
    size_t length;
    char letter;
    const struct cli_option *found;
    size_t offset;
};

struct parser {
    const struct command *command;
    void *settings;
    char **next; /* the first argument not yet read */
};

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

static void match(const struct cli_option *option, size_t offset, void *context)
{
    struct search *search = context;
    bool matches = search->name ? strlen(option->name) == search->length &&
                                      strncmp(option->name, search->name, search->length) == 0
                                : option->letter == search->letter;

    if (matches && !search->found) {
        search->found = option;
        search->offset = offset;
    }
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

/* `value` is what was attached to the option, or NULL. */
static int apply(struct parser *parser, const struct search *search, const char *value)
{
    const struct cli_option *option = search->found;
    void *field = (char *)parser->settings + search->offset;

    if (option->type == OPTION_FLAG) {
        *(bool *)field = true;
        return value ? cli_usage_error(parser->command, "--%s takes no value", option->name) : 0;
    }
    if (!value && option->type == OPTION_OPTIONAL_TEXT)
        value = "";
    if (!value && !*parser->next)
        return cli_usage_error(parser->command, "--%s needs a value: %s", option->name,
                               option->value);
    value = value ? value : *parser->next++;
    const char *wanted = store(option, field, value);
    if (wanted)
        return cli_usage_error(parser->command, "--%s needs %s, not '%s'", option->name, wanted,
                               value);
    if ((option->flags & OPTION_ABOVE_ZERO) && *(int64_t *)field == 0)
        return cli_usage_error(parser->command, "--%s must be more than 0", option->name);
    return 0;
}

static int parse_long(struct parser *parser, const char *name)
{
    struct search search = {.name = name, .length = strcspn(name, "=")};

    options_each(parser->command->options, match, &search);
    if (!search.found)
        return cli_usage_error(parser->command, "unknown option --%.*s", (int)search.length, name);
    return apply(parser, &search, name[search.length] ? name + search.length + 1 : NULL);
}

static int parse_letters(struct parser *parser, const char *letters)
{
    for (; *letters; letters++) {
        struct search search = {.letter = *letters};

        options_each(parser->command->options, match, &search);
        if (!search.found)
            return cli_usage_error(parser->command, "unknown option -%c", *letters);
        if (search.found->type != OPTION_FLAG)
            return apply(parser, &search, letters[1] ? letters + 1 : NULL);
        apply(parser, &search, NULL);
    }
    return 0;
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

int options_parse(const struct command *command, int argc, char **argv, void *settings, int *status)
{
    struct parser parser = {command, settings, argv + 1};
    bool options_over = false;
    int count = 0;

    *status = STATUS_OK;
    while (parser.next < argv + argc) {
        char *argument = *parser.next++;

        if (options_over || !is_option(argument)) {
            argv[count++] = argument;
            options_over |= command->takes_command;
        } else if (strcmp(argument, "--") == 0) {
            options_over = true;
        } else if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
            help_print_command(stdout, command);
            *status = cli_finish_output(STATUS_OK);
            return -1;
        } else {
            *status = argument[1] == '-' ? parse_long(&parser, argument + 2)
                                         : parse_letters(&parser, argument + 1);
            if (*status != STATUS_OK)
                return -1;
        }
    }
    argv[count] = NULL;
    return count;
}
