/* Keeps passwords and tokens out of recordings. The rules are in docs/recording.md. */
#ifndef RUNCHART_RECORD_TREE_SECRETS_H
#define RUNCHART_RECORD_TREE_SECRETS_H

#include "base/buffer.h"

#define SECRET_MASK "***"

/* Appends NUL-separated arguments, each with its NUL, and what looks like a secret masked. */
void secrets_mask(struct buffer *out, const char *argv, size_t size);

#endif
