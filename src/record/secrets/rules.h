/* What counts as a secret. The tables are in rules.c, and docs/recording.md sums them up. */
#ifndef RUNCHART_RECORD_SECRETS_RULES_H
#define RUNCHART_RECORD_SECRETS_RULES_H

#include "record/secrets/span.h"

enum name_kind {
    NAME_ORDINARY,
    NAME_PASSWORD, /* any text can be one, even what looks like a path */
    NAME_KEY,      /* also used for the file that holds it */
    NAME_EVERYDAY, /* also used for a host, an image or a count, as "auth" and "pass" are */
};

/* What the name of an option, a variable, a header or a field announces. */
enum name_kind rules_name_kind(struct span name);

/* Whether the name, as an option, is a switch, so that the next argument is not its value. */
bool rules_is_switch(struct span name);

/* Whether the name is that of a secret in the query of a URL, though not elsewhere. */
bool rules_is_query_secret(struct span name);

/* Whether the address, from its host on, is that of a webhook, which is secret but for its start.
 */
bool rules_has_secret_path(struct span address, size_t *public_bytes);

/* Whether a value under such a name only says where the secret is, or whether to use one. */
bool rules_is_harmless(enum name_kind kind, struct span name, struct span value);

/* Whether a word has the shape that a well-known service gives its tokens. */
bool rules_is_token(struct span word);

/* Which part of a value is secret, and where the value stands. */
enum secret_form {
    FORM_VALUE,    /* -p SECRET, -pSECRET, --name SECRET, --name=SECRET */
    FORM_ATTACHED, /* only -pSECRET: a bare -p makes the program ask */
    FORM_OPERAND,  /* the `operand`th word after the subcommand that is no option */
    FORM_LAST,     /* the last word of the command, if it has one of the options */
    FORM_FIELD,    /* NAME=SECRET in any word, with one of the options as NAME, or any if there are
                      none */
    FORM_LOGIN,    /* USER:SECRET@HOST in any word, without a scheme */
    FORM_INPUT,    /* what `echo` pipes into the command, if it has one of the options */
};

/* How one program, or several alike, takes a secret. The texts are lists for span_in. */
struct program_rule {
    const char *programs;   /* NULL for any */
    const char *subcommand; /* a word that must come first, or NULL */
    const char *options;    /* NULL where the form needs none */
    enum secret_form form;
    const char *switches; /* letters that may be bundled before the option's, as in -su */
    char separator;       /* the secret is what follows this in the value; 0 for all of it */
    bool is_spelled_out;  /* -key is an option of its own, and not -k with a value */
    bool only_first; /* its name is an everyday word, so it counts only at the start of a command */
    bool wraps;      /* the options end at the first operand, which is another command */
    int operand;
};

enum {
    MOST_PROGRAM_RULES = 160
};

extern const struct program_rule program_rules[];
extern const size_t program_rule_count;

#endif
