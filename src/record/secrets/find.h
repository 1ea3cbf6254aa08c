/* The two ways in which secrets are looked for. Each takes time in proportion to the text. */
#ifndef RUNCHART_RECORD_SECRETS_FIND_H
#define RUNCHART_RECORD_SECRETS_FIND_H

#include "record/secrets/span.h"

/*
 * By what stands next to them in any text: NAME=VALUE, headers, JSON, URLs, tokens. In one argument
 * a value may run to the end, blanks and all; in a script it is a word.
 */
void find_in_text(struct found_secrets *found, struct span text, bool is_script);

/* By the program and the option that they follow, in a text that may hold commands. */
void find_in_script(struct found_secrets *found, struct span script);

/* In both ways, in the NUL-separated arguments of one command. */
void find_in_arguments(struct found_secrets *found, struct span arguments);

#endif
