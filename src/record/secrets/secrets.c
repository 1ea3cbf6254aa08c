/*
 * An argument may be a whole shell script, a header or a JSON object, so each is scanned as text
 * for a name that announces a secret, for credentials in a URL, and for well-known token shapes.
 */
#include "record/secrets/secrets.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"

#define WORD_ENDS " \t\n'\";&|"

struct span {
    const char *at, *end;
};

struct scan {
    struct buffer *out;
    struct span argument;
    const char *copied;  /* up to here */
    bool in_script;      /* the argument follows -c */
    bool takes_user;     /* the program has -u USER:PASSWORD */
    bool takes_password; /* its next -p has a password */
};

static size_t length_of(struct span span)
{
    return (size_t)(span.end - span.at);
}

static bool is_word_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.';
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static const char *skip_to(const char *at, const char *end, const char *stops)
{
    while (at < end && !is_one_of(*at, stops))
        at++;
    return at;
}

static const char *skip_over(const char *at, const char *end, const char *set)
{
    while (at < end && is_one_of(*at, set))
        at++;
    return at;
}

static bool equals(struct span word, const char *text)
{
    return length_of(word) == strlen(text) && strncasecmp(word.at, text, strlen(text)) == 0;
}

/* Whether the name ends in the lower-case word, whatever its case and punctuation. */
static const char *ending(struct span name, const char *word)
{
    const char *at = name.end;

    for (size_t left = strlen(word); left > 0;) {
        if (at == name.at)
            return NULL;
        if (!is_one_of(*--at, "_-.") && tolower((unsigned char)*at) != word[--left])
            return NULL;
    }
    return at;
}

/* Only the ending counts: --token-file names a path, and --max-tokens a number. */
static bool names_a_secret(struct span name)
{
    static const char *const endings[] = {
        "password",    "passwd",        "passphrase", "secret",        "token",
        "apikey",      "accesskey",     "secretkey",  "privatekey",    "accountkey",
        "authkey",     "licensekey",    "masterkey",  "signingkey",    "credential",
        "credentials", "authorization", "cookie",     "encryptionkey", "secretkeybase",
        "storepass",   "keypass",       "signature",
    };
    static const char *const whole_words[] = {"pass", "auth"};

    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (ending(name, endings[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(whole_words); i++) {
        const char *start = ending(name, whole_words[i]);
        if (start && (start == name.at || is_one_of(start[-1], "_.") ||
                      skip_over(name.at, start, "-") == start))
            return true;
    }
    /* PWD alone is the working directory. */
    const char *start = ending(name, "pwd");
    return start && start > name.at && start[-1] == '_';
}

static bool looks_like_a_token(struct span word)
{
    static const char *const prefixes[] = {"ghp_",    "gho_",  "ghs_",  "ghu_", "github_pat_",
                                           "glpat-",  "xoxb-", "xoxp-", "hf_",  "sk-",
                                           "pypi-Ag", "AKIA",  "eyJhbG"};
    enum {
        SHORTEST = 20
    };
    size_t run = 0, longest_run = 0;

    if (length_of(word) < SHORTEST)
        return false;
    /* A file such as hf_model_configuration.py has no long run of letters and digits. */
    for (const char *at = word.at; at < word.end; at++) {
        run = isalnum((unsigned char)*at) ? run + 1 : 0;
        longest_run = MAX(longest_run, run);
    }
    for (size_t i = 0; longest_run >= SHORTEST && i < COUNT_OF(prefixes); i++)
        if (strncmp(word.at, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* Replaces the span, and returns its end. */
static const char *mask(struct scan *scan, const char *at, const char *end)
{
    if (at < end && at >= scan->copied) {
        buffer_append(scan->out, scan->copied, (size_t)(at - scan->copied));
        buffer_puts(scan->out, SECRET_MASK);
        scan->copied = end;
    }
    return end;
}

static const char *mask_value(struct scan *scan, const char *at, const char *stops)
{
    const char *end = scan->argument.end, *close = at + 1;

    if (at == end || !is_one_of(*at, "'\""))
        return mask(scan, at, skip_to(at, end, stops));
    while (close < end && *close != *at)
        close += *close == '\\' && *at == '"' && close + 1 < end ? 2 : 1;
    return mask(scan, at + 1, close);
}

/* `at` follows "://". A user without a password may be a token, unless the scheme is ssh's. */
static const char *mask_url(struct scan *scan, struct span scheme, const char *at)
{
    const char *end = skip_to(at, scan->argument.end, "/ \t\n"), *sign = end;

    while (sign > at && sign[-1] != '@')
        sign--;
    if (sign == at)
        return at;
    const char *colon = skip_to(at, --sign, ":");
    if (colon < sign)
        return mask(scan, colon + 1, sign);
    return ending(scheme, "ssh") ? sign : mask(scan, at, sign);
}

static const char *mask_user(struct scan *scan, const char *at, const char *stops)
{
    const char *end = skip_to(at, scan->argument.end, stops), *colon = skip_to(at, end, ":");

    return colon < end ? mask(scan, colon + 1, end) : at;
}

static bool is_user_option(const struct scan *scan, struct span word)
{
    return scan->takes_user &&
           (equals(word, "-u") || equals(word, "--user") || equals(word, "--proxy-user"));
}

/* Whether the argument after this one is a secret. */
static bool is_secret_option(struct scan *scan, struct span word)
{
    if (scan->takes_password && equals(word, "-p")) {
        scan->takes_password = false;
        return true;
    }
    return *word.at == '-' && names_a_secret(word) &&
           !(length_of(word) > 5 && strncmp(word.at, "--no-", 5) == 0);
}

/* A name, then = or :, as in an option, an assignment, a header or a JSON object. */
static const char *mask_named_value(struct scan *scan, struct span name)
{
    const char *end = scan->argument.end;
    const char *sign = skip_over(name.end + is_one_of(*name.end, "'\""), end, " \t");

    if (sign + 1 >= end || !is_one_of(*sign, "=:") || (sign[1] == *sign && *sign == ':'))
        return name.end;
    const char *value = skip_over(sign + 1, end, " \t");
    if (*sign == ':')
        return isdigit((unsigned char)sign[1]) && sign == name.end
                   ? name.end /* a host and port */
                   : mask_value(scan, value, "\n'\"}");
    /* An argument of its own has the value to its end, blanks and all; in a script it is a word. */
    if (name.at == scan->argument.at && sign == name.end && !scan->in_script)
        return mask(scan, sign + 1, end);
    return mask_value(scan, sign == name.end ? sign + 1 : value, WORD_ENDS);
}

/* Masks whatever the word announces, and returns where to go on. */
static const char *scan_after(struct scan *scan, struct span word)
{
    const char *end = scan->argument.end, *next = word.end;

    if (end - next >= 3 && memcmp(next, "://", 3) == 0)
        return mask_url(scan, word, next + 3);
    if (looks_like_a_token(word))
        return mask(scan, word.at, word.end);
    if (scan->takes_password && length_of(word) > 2 && strncmp(word.at, "-p", 2) == 0) {
        scan->takes_password = false;
        return mask_value(scan, word.at + 2, word.at == scan->argument.at ? "" : WORD_ENDS);
    }
    scan->takes_user |= equals(word, "curl");
    scan->takes_password |=
        equals(word, "mysql") || equals(word, "mysqldump") || equals(word, "sshpass");
    if (next == end || !is_one_of(*next, "=: \t'\""))
        return next;

    const char *later = skip_over(next, end, " \t");
    if (is_user_option(scan, word))
        return mask_user(scan, *next == '=' ? next + 1 : later, " \t\n");
    if (later > next && later < end && !is_one_of(*later, "-=") &&
        (equals(word, "bearer") || is_secret_option(scan, word)))
        return mask_value(scan, later, WORD_ENDS);
    return names_a_secret(word) ? mask_named_value(scan, word) : next;
}

static void scan_argument(struct scan *scan, struct span previous)
{
    struct span argument = scan->argument;
    bool after_option = previous.at < previous.end && *previous.at == '-' &&
                        skip_to(previous.at, previous.end, "= ") == previous.end;
    const char *at = argument.at;

    scan->in_script = after_option && previous.end[-1] == 'c' && length_of(previous) <= 4;
    if (after_option && is_user_option(scan, previous))
        at = mask_user(scan, at, "");
    else if (after_option && at < argument.end && *at != '-' && is_secret_option(scan, previous))
        at = mask(scan, at, argument.end);

    while (at < argument.end) {
        struct span word = {at, at};
        while (word.end < argument.end && is_word_byte(*word.end))
            word.end++;
        at = word.end > at ? scan_after(scan, word) : at + 1;
    }
}

void secrets_mask(struct buffer *out, const char *argv, size_t size)
{
    struct scan scan = {.out = out};

    for (size_t at = 0; at < size; at += length_of(scan.argument) + 1) {
        struct span previous = scan.argument;

        scan.argument = (struct span){argv + at, argv + at + strnlen(argv + at, size - at)};
        scan.copied = scan.argument.at;
        scan_argument(&scan, previous);
        buffer_append(out, scan.copied, (size_t)(scan.argument.end - scan.copied));
        buffer_putc(out, '\0');
    }
}

void secrets_mask_text(struct buffer *out, const char *text)
{
    secrets_mask(out, text, strlen(text));
    out->size -= *text && !out->failed;
}
