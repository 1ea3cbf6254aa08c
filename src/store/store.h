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

/* For a file that other machines may be reading: sends it to its server every few seconds. */
void store_keep_synced(struct store *store);

/* The first failed write, after which everything is dropped; or zero. */
int store_status(struct store *store, struct error *err);

/* Writes the rest and the end marker, and frees the store. Accepts NULL. */
int store_close(struct store *store, struct error *err);

/* Where a reader gets its bytes: returns how many it read, 0 at the end, or a negative errno. */
struct byte_source {
    ssize_t (*read)(void *context, void *bytes, size_t size, struct error *err);
    void *context;
    /* Optional. Few bytes can unpack to a lot, so this may stop a reader between two reads. */
    int (*check)(void *context, struct error *err);
};

bool store_recognizes(const void *head, size_t size);

/*
 * Replays a file into a writer, which may already hold other things. What is cut or damaged gives
 * a warning and an incomplete outcome. Errors do not name the file.
 */
int store_read(struct byte_source source, struct run_writer *out, struct error *err);

/* Times into the run. Either may be UNKNOWN. */
struct store_window {
    int64_t from_ns, to_ns;
};

enum {
    STORE_NO_INDEX = 1
};

/*
 * As store_read, but through the file's index it leaves out much that lies outside the window. The
 * run is only good for cropping to that window, which then gives what cropping the whole would.
 * Of `checker`, only `check` is used. Returns STORE_NO_INDEX, having written nothing and left fd's
 * offset alone, if there is no index.
 */
int store_read_window(int fd, struct store_window window, struct byte_source checker,
                      struct run_writer *out, struct error *err);

/* The finished run of a file, for the caller to run_free. Errors name the file. */
struct run;
int store_load(const char *path, struct run **out, struct error *err);

/*
 * Replays a file into a writer while the file is being written. It may still be empty. The outcome
 * is incomplete until the file has its end. Errors name the file.
 */
struct store_follower;
int store_follow(const char *path, struct run_writer *out, struct store_follower **follower,
                 struct error *err);

/*
 * Takes up what was appended since the last call; half a frame waits for its rest. Returns 1 if the
 * file had grown, or 0. After an error the follower can only be closed.
 */
int store_follower_update(struct store_follower *follower, struct error *err);
bool store_follower_has_ended(const struct store_follower *follower);
void store_follower_close(struct store_follower *follower);

#endif
