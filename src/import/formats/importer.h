/* What a format implements. The one list of them is in formats.c. */
#ifndef RUNCHART_IMPORT_FORMATS_IMPORTER_H
#define RUNCHART_IMPORT_FORMATS_IMPORTER_H

#include "import/source/input.h"

enum importer_flag {
    /* Gets the bytes as they are. Other formats get UTF-8 without a byte-order mark. */
    IMPORTER_BINARY = 1 << 0,
    /* Unrelated files can look like it, so in a folder or archive any other format wins. */
    IMPORTER_GUESSES = 1 << 1,
};

/*
 * A format whose data lies in several files, which may come in any order. The files of one folder
 * share a state and a run. Where an input has several such folders, --run picks one.
 */
struct file_set_reader {
    size_t state_size; /* the state starts zeroed */

    /* Which of the format's files this is, by its own numbering; 0 if none. */
    int (*classify)(const char *path, const char *head);
    unsigned nested_kinds; /* a bit for each kind that lies one level down in the folder */

    int (*add)(void *state, int kind, struct input *in, struct run *run, struct error *err);

    /* What orders the folders. UNKNOWN if the files do not amount to a run. */
    int64_t (*start_ns)(const void *state);
    const char *needs; /* what would amount to one */

    int (*finish)(void *state, struct run *run, struct error *err);
    void (*release)(void *state);
};

struct importer {
    const char *name; /* as `summary --json` and --format spell it */

    /*
     * `head` is the start of the file, up to IMPORT_HEAD_BYTES. For a text format it is UTF-8 with
     * a NUL after it and none inside, lines end in "\n", and leading empty ones are gone.
     */
    bool (*recognizes)(const void *head, size_t size);

    /*
     * Writes the file to a new run. The caller puts the file's name in front of an error, states
     * the format, and refuses a run with nothing in it. Set outcome.wall_clock_ns if it is known.
     */
    int (*read)(struct input *in, struct run_writer *out, struct error *err);

    unsigned flags;
    const struct file_set_reader *set; /* instead of the two functions */
};

/* In the order in which they are tried, then NULL. */
extern const struct importer *const importers[];

/* Appends the names that `format` takes, separated by commas. */
void import_list_formats(struct buffer *out);

#endif
