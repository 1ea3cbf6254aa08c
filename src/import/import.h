/* Turns files, folders and archives into finished runs, whatever their format. */
#ifndef RUNCHART_IMPORT_IMPORT_H
#define RUNCHART_IMPORT_IMPORT_H

#include "import/formats/importer.h"

/* A finished run for each source that was found, such as a trace, a boot or a recording. */
struct imported {
    ARRAY(struct run *) runs;
    ARRAY(char *) names;         /* where each came from */
    ARRAY(struct file_id) files; /* all that the runs were read from, in no order */
    size_t choice_count;         /* of the builds or boots in a source that holds several, or 0 */
};

/*
 * Reads the paths; "-" is standard input. On success *out holds at least one run, and the first
 * has the warnings about paths that could not be used. Errors name the file.
 */
int import_paths(const char *const *paths, size_t count, const struct import_settings *settings,
                 struct imported *out, struct error *err);

/* The same for a file's bytes. With an importer, that one reads them, listed or not. */
int import_memory(const struct importer *importer, const void *bytes, size_t size,
                  const struct import_settings *settings, struct imported *out, struct error *err);

/* Takes the run, unless it fails, and copies the name. */
int imported_add(struct imported *list, struct run *run, const char *name, struct error *err);

/* Frees the runs, apart from those that the caller has replaced with NULL. */
void imported_free(struct imported *imported);

/* Runs one importer on uncompressed bytes, into a writer that may hold other things. */
int import_stream(const struct importer *importer, struct byte_source source, const char *name,
                  struct run_writer *out, struct error *err);

#endif
