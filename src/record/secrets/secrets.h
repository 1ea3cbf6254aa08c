/* Keeps passwords and tokens out of recordings. The rules are in docs/recording.md. */
#ifndef RUNCHART_RECORD_SECRETS_SECRETS_H
#define RUNCHART_RECORD_SECRETS_SECRETS_H

#include "base/buffer.h"

#define SECRET_MASK "***"

/* Appends NUL-separated arguments, each with its NUL, and what looks like a secret masked. */
void secrets_mask(struct buffer *out, const char *argv, size_t size);

/* Appends one free text, such as a phase's name, an address or a path, masked in the same way. */
void secrets_mask_text(struct buffer *out, const char *text);

#endif
