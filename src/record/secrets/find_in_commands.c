/*
 * Secrets that only their place in a command gives away. A program may be named by any word, since
 * sudo, env, ssh, docker and many more run the command that follows them.
 */
#include "record/secrets/find.h"
#include "record/secrets/rules.h"

#define OPERATORS ";&|\n"

enum {
    DEEPEST_SCRIPT = 4
};

/* The word after one of these is no program, even if it is called mongo. */
static const char naming_options[] =
    "--name --hostname --host -h --network --net --link --user -u -o -C -I -L -isystem -iquote";

struct word {
    struct span text;  /* without quotation marks around it */
    const char *reach; /* where a secret in it ends: a script's `;` may be part of a password */
};

/* A rule whose program the command has named. */
struct rule_in_force {
    const struct program_rule *rule;
    bool past_subcommand;
    bool has_option;
    bool awaits_value;
    int operands;
};

struct command {
    struct found_secrets *found;
    struct rule_in_force rules[MOST_PROGRAM_RULES];
    size_t rule_count;
    struct word last;
    struct span before_last;
    struct span printed; /* the operands of `echo` */
    struct span input;   /* what is piped into this command */
};

static void scan_script(struct found_secrets *found, struct span script, int depth);

static bool is_option(struct span word)
{
    return span_length(word) > 1 && *word.at == '-';
}

static struct span unquoted(struct span text)
{
    struct span mark = quote_at(text.at, text.end);
    const char *close = mark.at < mark.end ? quote_close(mark, text.end) : text.end;

    return close < text.end && close + span_length(mark) == text.end
               ? (struct span){mark.end, close}
               : text;
}

static void add_value(struct command *command, const struct program_rule *rule, struct span value)
{
    value = unquoted(value);
    if (rules_is_harmless(NAME_PASSWORD, (struct span){value.at, value.at}, value))
        return;
    const char *separator =
        rule->separator ? memchr(value.at, rule->separator, span_length(value)) : NULL;

    /* With an empty password, as in `curl -u KEY:`, the user is the secret. */
    if (separator && separator + 1 == value.end)
        value.end = separator;
    else if (separator)
        value.at = separator + 1;
    if (separator || !rule->separator)
        found_add(command->found, value);
}

/* If the word is one of the rule's options, where that ends in it; otherwise NULL. */
static const char *option_end(const struct program_rule *rule, struct span word)
{
    const char *sign = skip_to(word.at, word.end, *word.at == '/' ? ":" : "=");

    if (span_in((struct span){word.at, sign}, rule->options))
        return sign;
    if (!is_option(word) || word.at[1] == '-' || rule->is_spelled_out)
        return NULL;
    if (rule->form == FORM_ATTACHED && span_length(word) > 3 &&
        span_in((struct span){word.at, word.at + 3}, rule->options))
        return word.at + 3;
    for (const char *letter = word.at + 1; letter < word.end; letter++) {
        char option[] = {'-', *letter};

        if (span_in((struct span){option, option + 2}, rule->options))
            return letter + 1;
        if (!rule->switches || !is_one_of(*letter, rule->switches))
            break;
    }
    return NULL;
}

static void add_fields(struct command *command, const struct program_rule *rule, struct word word)
{
    for (const char *at = word.text.at, *end; at < word.text.end; at = end + 1) {
        struct span name = {at, skip_name(at, word.text.end)};

        end = rule->options ? skip_to(at, word.text.end, ",") : word.reach;
        if (name.end < word.text.end && *name.end == '=' && !is_option(name) &&
            (!rule->options || span_in(name, rule->options)))
            add_value(command, rule, (struct span){name.end + 1, end});
        if (end >= word.text.end)
            break;
    }
}

static void add_login(struct command *command, struct span word)
{
    const char *user = is_option(word) ? skip_to(word.at, word.end, "=") : word.at;
    const char *colon = user < word.end ? skip_name(user + 1, word.end) : word.end;
    const char *sign = skip_to(colon, word.end, "/" BLANKS);

    while (sign > colon && sign[-1] != '@')
        sign--;
    if (sign > colon && *colon == ':')
        found_add(command->found, (struct span){colon + 1, sign - 1});
}

static void apply(struct command *command, struct rule_in_force *state, struct word word)
{
    const struct program_rule *rule = state->rule;
    const char *end =
        rule->options && word.text.at < word.text.end ? option_end(rule, word.text) : NULL;

    if (!state->past_subcommand) {
        state->past_subcommand = span_in(word.text, rule->subcommand);
    } else if (rule->form == FORM_FIELD) {
        add_fields(command, rule, word);
    } else if (rule->form == FORM_LOGIN) {
        add_login(command, word.text);
    } else if (state->awaits_value) {
        state->awaits_value = false;
        add_value(command, rule, (struct span){word.text.at, word.reach});
    } else if (rule->wraps && state->operands > 0) {
        return;
    } else if (end) {
        bool has_sign = end < word.text.end && is_one_of(*end, "=:") && rule->form == FORM_VALUE;

        state->has_option = true;
        state->awaits_value = rule->form == FORM_VALUE && end == word.text.end;
        if (end < word.text.end && (rule->form == FORM_VALUE || rule->form == FORM_ATTACHED))
            add_value(command, rule, (struct span){end + has_sign, word.reach});
    } else if (!is_option(word.text) && ++state->operands == rule->operand) {
        add_value(command, rule, (struct span){word.text.at, word.reach});
    }
}

static void enforce(struct command *command, const struct program_rule *rule)
{
    size_t at = 0;

    while (at < command->rule_count && command->rules[at].rule != rule)
        at++;
    if (at == command->rule_count)
        command->rules[command->rule_count++] = (struct rule_in_force){rule, !rule->subcommand};
}

/* The program that the word may name: its end, after a folder or the `$(` of a script. */
static struct span program_in(struct span word, bool is_first)
{
    struct span name = {word.end, word.end};

    while (name.at > word.at && is_name_byte(name.at[-1]))
        name.at--;
    if (name.at > word.at && !is_one_of(name.at[-1], is_first ? "/(`=" : "/(`"))
        name.at = name.end;
    /* A folder, as in -I/usr/include/mysql. */
    if (is_option(word) && skip_to(word.at, word.end, "=") == word.end)
        name.at = name.end;
    if (span_in(name, "*.exe"))
        name.end -= strlen(".exe");
    return is_option(name) || memchr(name.at, '.', span_length(name)) ? (struct span){0} : name;
}

/* --token SECRET, and `config set token SECRET`. */
static void apply_name(struct command *command, struct word word)
{
    struct span name = command->last.text;
    bool after_option = is_option(name) && skip_name(name.at, name.end) == name.end;

    if (after_option ? rules_is_switch(name)
                     : !span_in_any_case(command->before_last, "set config setenv"))
        return;
    enum name_kind kind = rules_name_kind(name);
    /* A secret may begin with a dash, but then it has more than an option's letters. */
    bool is_next_option =
        span_in(word.text, "--*") ||
        (is_option(word.text) &&
         skip_over(word.text.at, word.text.end, "-abcdefghijklmnopqrstuvwxyz") + 1 >=
             word.text.end);
    if (kind != NAME_ORDINARY && !is_next_option && !rules_is_harmless(kind, name, word.text))
        found_add(command->found, (struct span){word.text.at, word.reach});
}

static void take_word(struct command *command, struct word word)
{
    struct span previous = command->last.text, program = program_in(word.text, !previous.at);

    if (previous.at)
        apply_name(command, word);
    for (size_t i = 0; i < command->rule_count; i++)
        apply(command, &command->rules[i], word);
    if (program.at < program.end && !(previous.at && span_in(previous, naming_options)))
        for (size_t i = 0; i < program_rule_count; i++)
            if (program_rules[i].programs && !(previous.at && program_rules[i].only_first) &&
                span_in(program, program_rules[i].programs))
                enforce(command, &program_rules[i]);

    if (previous.at && span_in(previous, "<<<"))
        command->input = word.text;
    if (command->printed.at)
        command->printed.end = word.text.end;
    else if (previous.at && span_in(previous, "echo printf -n -e") && !is_option(word.text))
        command->printed = word.text;
    command->before_last = previous.at ? previous : (struct span){word.text.at, word.text.at};
    command->last = word;
}

static void begin_command(struct command *command, struct found_secrets *found, struct span input)
{
    command->found = found;
    command->rule_count = 0;
    command->last = (struct word){0};
    command->printed = (struct span){0};
    command->input = input;
    for (size_t i = 0; i < program_rule_count; i++)
        if (!program_rules[i].programs)
            enforce(command, &program_rules[i]);
}

static void end_command(struct command *command)
{
    for (size_t i = 0; i < command->rule_count; i++) {
        const struct rule_in_force *state = &command->rules[i];

        if (!state->past_subcommand || (state->rule->options && !state->has_option))
            continue;
        if (state->rule->form == FORM_INPUT)
            found_add(command->found, command->input);
        else if (state->rule->form == FORM_LAST && state->operands > 0 &&
                 !is_option(command->last.text))
            found_add(command->found, (struct span){command->last.text.at, command->last.reach});
    }
}

/*
 * Returns where the word ends, having scanned what is quoted in it as a script of its own. The
 * items of a list such as ["mysql", "-pX"] are words too.
 */
static const char *pass_word(struct found_secrets *found, const char *at, const char *end,
                             int depth)
{
    while (at < end && !is_one_of(*at, BLANKS OPERATORS)) {
        struct span mark = quote_at(at, end);
        const char *close = mark.at < mark.end ? quote_close(mark, end) : end;

        if (close == end) {
            at += 1 + (*at == '\\' && at + 1 < end);
            if (at[-1] == '[')
                break;
            continue;
        }
        scan_script(found, (struct span){mark.end, close}, depth + 1);
        at = close + span_length(mark);
        if (at < end && is_one_of(*at, ",])"))
            break;
    }
    return at;
}

static void scan_script(struct found_secrets *found, struct span script, int depth)
{
    struct command command;
    const char *reach = script.at;

    if (depth > DEEPEST_SCRIPT || skip_to(script.at, script.end, BLANKS "[") == script.end)
        return;
    begin_command(&command, found, (struct span){0});
    for (const char *at = script.at; at < script.end;) {
        if (is_one_of(*at, OPERATORS)) {
            const char *next = skip_over(at, script.end, OPERATORS);

            end_command(&command);
            begin_command(&command, found,
                          *at == '|' && next == at + 1 ? command.printed : (struct span){0});
            at = next;
        } else if (span_starts_with((struct span){at, script.end}, "\\\n")) {
            at += 2;
        } else if (is_one_of(*at, BLANKS ",")) {
            at++;
        } else {
            struct span whole = {at, pass_word(found, at, script.end, depth)};
            struct span text = unquoted(whole);

            if (reach < whole.end)
                reach = whole.end < script.end && is_one_of(*whole.end, OPERATORS)
                            ? shell_word_end(whole.end, script.end)
                            : whole.end;
            take_word(&command, (struct word){text, text.at == whole.at ? reach : text.end});
            at = whole.end;
        }
    }
    end_command(&command);
}

void find_in_script(struct found_secrets *found, struct span script)
{
    scan_script(found, script, 0);
}

void find_in_arguments(struct found_secrets *found, struct span arguments)
{
    struct command command;

    begin_command(&command, found, (struct span){0});
    for (const char *at = arguments.at; at < arguments.end; at++) {
        struct span argument = {at, at + strnlen(at, (size_t)(arguments.end - at))};
        bool is_script = command.last.text.at && span_length(command.last.text) <= 4 &&
                         span_in(command.last.text, "-*") && command.last.text.end[-1] == 'c' &&
                         skip_to(at, argument.end, BLANKS) < argument.end;

        find_in_text(found, argument, is_script);
        find_in_script(found, argument);
        take_word(&command, (struct word){argument, argument.end});
        if ((at = argument.end) == arguments.end)
            break;
    }
    end_command(&command);
}
