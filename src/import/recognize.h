/* Tells a file's format from its first bytes. */
#ifndef RUNCHART_IMPORT_RECOGNIZE_H
#define RUNCHART_IMPORT_RECOGNIZE_H

#include "import/formats/importer.h"
#include "import/import.h"

struct recognition {
    const struct importer *importer; /* NULL if none fits */
    int kind;                        /* of a file in a set */
};

/*
 * Picks from `candidates`, which end with NULL, and honours the setting `format`.
 * Takes nothing from the input.
 */
int recognize_input(struct input *in, const struct importer *const *candidates,
                    struct recognition *found, struct error *err);

/* Says why a file that none fits cannot be read, and what to do. Returns -EINVAL. */
int recognize_refuse(struct input *in, struct error *err);

#endif
