/* A text with its punctuation in plain, where a URL, JSON or HTML has it as %22, \u0022 or &quot;.
 */
#ifndef RUNCHART_RECORD_SECRETS_UNESCAPE_H
#define RUNCHART_RECORD_SECRETS_UNESCAPE_H

#include "record/secrets/span.h"

struct unescaped {
    struct span text;
    const char **sources; /* where each byte, and the end, stood in the escaped text */
};

/* False if there is no escape in it, or if memory ran out, which sets *failed. */
bool unescape(struct span escaped, struct unescaped *out, bool *failed);
void unescaped_free(struct unescaped *unescaped);

/* The stretch of the escaped text that a part of the plain one came from. */
struct span unescaped_source(const struct unescaped *unescaped, struct span part);

#endif
