/* Reads a whole file. */
#include <fcntl.h>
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
