/* The .runchart file: an append-only log, specified in docs/format.md. */
#ifndef RUNCHART_STORE_STORE_H
#define RUNCHART_STORE_STORE_H

#include <sys/types.h>

#include "model/writer.h"

struct store;

enum store_mode {
    /* Writing waits for the disk when it gets ahead of it: for conversions. */
    STORE_BATCH,
    /* Writing never waits, and what was written reaches the file within a second. */
    STORE_LIVE,
};

/*
 * Writes the file's header to fd, which stays the caller's and open until store_close. `name` is
 * for messages. The writer may be called from several threads. A file whose writer was never
 * closed reads as incomplete.
 */
int store_create(int fd, const char *name, enum store_mode mode, struct store **out,
                 struct error *err);
struct run_writer *store_writer(struct store *store);

/*
 * Before anything is written: has every byte go to a second file too. Writing then fails only once
 * both have. A second file that fails is emptied.
 */
void store_add_spare(struct store *store, int fd);

/* The first failed write, after which everything is dropped; or zero. */
int store_status(struct store *store, struct error *err);

/* Writes the rest and the end marker, and frees the store. Accepts NULL. */
int store_close(struct store *store, struct error *err);

/* Where a reader gets its bytes: returns how many it read, 0 at the end, or a negative errno. */
struct byte_source {
    ssize_t (*read)(void *context, void *bytes, size_t size, struct error *err);
    void *context;
};

bool store_recognizes(const void *head, size_t size);

/*
 * Replays a file into a writer, which may already hold other things. What is cut or damaged gives
 * a warning and an incomplete outcome. Errors do not name the file.
 */
int store_read(struct byte_source source, struct run_writer *out, struct error *err);

/* The finished run of a file, for the caller to run_free. Errors name the file. */
struct run;
int store_load(const char *path, struct run **out, struct error *err);

#endif
