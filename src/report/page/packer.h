/* Compresses the page's blocks on the other processors, and writes them in the order they came. */
#ifndef RUNCHART_REPORT_PAGE_PACKER_H
#define RUNCHART_REPORT_PAGE_PACKER_H

#include <stdio.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/workers.h"

struct packer {
    struct workers workers;
    ARRAY(struct packing *) packings;
    bool failed; /* memory ran out */
};

/* Runs on any thread. A failure sets the block's `failed`. */
typedef void block_filler(void *context, struct buffer *block);

void packer_open(struct packer *packer);

/* Takes the block over. */
void packer_add(struct packer *packer, const char *name, struct buffer *block);

/* Adds a block that is yet to be filled. The context is in use until a wait for that name. */
void packer_start(struct packer *packer, const char *name, block_filler *fill, void *context);
void packer_wait(struct packer *packer, const char *name);

/* Writes an element for each block, in gzip and base64. Zero or -ENOMEM. */
int packer_write(struct packer *packer, FILE *out);
void packer_close(struct packer *packer);

#endif
