/* Keeps passwords and tokens out of recordings. rules.c says what counts as one. */
#ifndef RUNCHART_RECORD_SECRETS_SECRETS_H
#define RUNCHART_RECORD_SECRETS_SECRETS_H

#include "base/buffer.h"

#define SECRET_MASK "***"

/* Appends NUL-separated arguments, each with its NUL, and what looks like a secret masked. */
void secrets_mask(struct buffer *out, const char *argv, size_t size);

/* Appends one free text, such as a phase's name, an address or a path, masked in the same way. */
void secrets_mask_text(struct buffer *out, const char *text);

/*
 * For a binary file that holds copies of a program's memory: overwrites the secrets in its strings
 * with as many asterisks, so that nothing moves. Zero or -ENOMEM.
 */
int secrets_overwrite(char *bytes, size_t size);

#endif
