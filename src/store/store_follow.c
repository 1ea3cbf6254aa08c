/* Reads a file bit by bit while it grows. */
#include <sys/stat.h>

#include "base/file.h"
#include "store/replay.h"

struct store_follower {
    char *path;
    struct file_range unread;
    struct replay replay;
};

int store_follow(const char *path, struct run_writer *out, struct store_follower **follower,
                 struct error *err)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0)
        return error_system(err, "cannot open %s", path);
    struct store_follower *made = calloc(1, sizeof(*made));
    if (!made || !(made->path = strdup(path))) {
        free(made);
        file_close(&fd);
        return error_no_memory(err);
    }
    made->unread.fd = fd;
    replay_open(&made->replay, file_range_as_source(&made->unread), out);
    made->replay.frames.may_grow = true;
    *follower = made;
    return 0;
}

/* NFS keeps a file's size for up to a minute, but asks its server whenever the file is opened. */
static void refresh_size(const struct store_follower *follower)
{
    int fd = open(follower->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    file_close(&fd);
}

static int catch_up(struct store_follower *follower, struct error *err)
{
    struct replay *replay = &follower->replay;
    struct stat about;

    if (replay->ended)
        return 0;
    refresh_size(follower);
    if (fstat(follower->unread.fd, &about) < 0)
        return error_system(err, "cannot read");
    if (!S_ISREG(about.st_mode))
        return error_set(err, -ESPIPE, "only a file can be followed");
    if (about.st_size < follower->unread.offset)
        return error_set(err, -ESTALE, "it has become shorter, so it is another recording now");
    if (about.st_size == follower->unread.offset)
        return 0;
    follower->unread.end = about.st_size;

    int rc = replay_take_frames(replay, err);
    if (rc == 0)
        rc = replay->ended ? replay_conclude(replay, err) : replay_catch_up(replay, err);
    return rc < 0 ? rc : 1;
}

int store_follower_update(struct store_follower *follower, struct error *err)
{
    int rc = catch_up(follower, err);

    return rc < 0 ? error_prefix(err, rc, "%s", follower->path) : rc;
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
    file_close(&follower->unread.fd);
    free(follower->path);
    free(follower);
}
