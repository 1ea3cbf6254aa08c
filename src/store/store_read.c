/* Reads a whole file: at once, or bit by bit while it grows. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/run.h"
#include "store/replay.h"

int store_read(struct byte_source source, struct run_writer *out, struct error *err)
{
    struct replay replay;

    replay_open(&replay, source, out);
    int rc = replay_take_frames(&replay, err);
    if (rc == 0)
        rc = replay_conclude(&replay, err);
    replay_release(&replay);
    return rc;
}

static ssize_t read_descriptor(void *context, void *bytes, size_t size, struct error *err)
{
    ssize_t got;

    while ((got = read(*(int *)context, bytes, size)) < 0 && errno == EINTR)
        continue;
    return got < 0 ? error_system(err, "cannot read") : got;
}

int store_load(const char *path, struct run **out, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return error_system(err, "cannot open %s", path);
    struct run *run = run_new();
    int rc = run ? store_read((struct byte_source){read_descriptor, &fd}, &run->writer, err)
                 : error_no_memory(err);
    close(fd);
    if (rc == 0)
        rc = run_finish(run, err);
    if (rc < 0) {
        run_free(run);
        return error_prefix(err, rc, "%s", path);
    }
    *out = run;
    return 0;
}

struct store_follower {
    char *path;
    struct file_range unread;
    struct run *run;
    struct replay replay;
};

int store_follow(const char *path, struct store_follower **out, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return error_system(err, "cannot open %s", path);
    struct store_follower *follower = calloc(1, sizeof(*follower));
    if (!follower) {
        close(fd);
        return error_no_memory(err);
    }
    *follower = (struct store_follower){strdup(path), {fd}, run_new()};
    replay_open(&follower->replay, file_range_as_source(&follower->unread),
                follower->run ? &follower->run->writer : NULL);
    int rc =
        follower->path && follower->run ? run_finish(follower->run, err) : error_no_memory(err);
    if (rc < 0) {
        store_follower_close(follower);
        return rc;
    }
    follower->replay.frames.may_grow = true;
    *out = follower;
    return 0;
}

static int catch_up(struct store_follower *follower, struct error *err)
{
    struct replay *replay = &follower->replay;
    struct stat about;

    if (fstat(follower->unread.fd, &about) < 0)
        return error_system(err, "cannot read");
    if (!S_ISREG(about.st_mode))
        return error_set(err, -ESPIPE, "only a file can be followed");
    if (about.st_size < follower->unread.offset)
        return error_set(err, -ESTALE, "it has become shorter, so it is another recording now");
    if (about.st_size == follower->unread.offset || replay->ended)
        return 0;
    follower->unread.end = about.st_size;
    run_reopen(follower->run);

    int rc = replay_take_frames(replay, err);
    if (rc == 0)
        rc = replay->ended ? replay_conclude(replay, err) : replay_catch_up(replay, err);
    return rc < 0 ? rc : run_finish(follower->run, err);
}

int store_follower_update(struct store_follower *follower, struct error *err)
{
    int rc = catch_up(follower, err);

    return rc < 0 ? error_prefix(err, rc, "%s", follower->path) : 0;
}

const struct run *store_follower_run(const struct store_follower *follower)
{
    return follower->replay.any_data || follower->replay.ended ? follower->run : NULL;
}

bool store_follower_has_ended(const struct store_follower *follower)
{
    return follower->replay.ended;
}

void store_follower_close(struct store_follower *follower)
{
    if (!follower)
        return;
    replay_release(&follower->replay);
    run_free(follower->run);
    close(follower->unread.fd);
    free(follower->path);
    free(follower);
}
