/* Who waits on whom: from a process that is held up to the one that it all depends on. */
#ifndef RUNCHART_REPORT_LIVE_CHAINS_H
#define RUNCHART_REPORT_LIVE_CHAINS_H

#include "analyze/moment/moment.h"
#include "base/buffer.h"

/* Appends a sentence, with its NUL, for each of the `most` chains that matter most. Raw bytes. */
void chains_append(struct buffer *out, const struct moment *moment, size_t most);

/* Appends the sentence for the chain that begins at a row. */
void chain_append(struct buffer *out, const struct moment *moment, const struct row *first);

#endif
