#include "record/destination.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#ifndef RUNCHART_POSIX
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

#include "base/file.h"
#include "base/text.h"

enum {
    STEM_BYTES = 64,
    MOST_DEFAULT_NAMES = 1000000
};

static void append_safely(struct buffer *out, const char *text)
{
    for (size_t i = 0; text[i] && i < STEM_BYTES; i++) {
        bool plain = isalnum((unsigned char)text[i]) || text[i] == '+' ||
                     (i > 0 && (text[i] == '.' || text[i] == '-'));
        buffer_putc(out, plain ? text[i] : '_');
    }
}

int destination_expand(const char *pattern, const struct rank *rank, char **path, struct error *err)
{
    struct buffer out = {0};
    char host[256] = "";
    bool distinct = false;

    for (const char *at = pattern; *at; at++) {
        char field = *at == '%' && at[1] && strchr("hrp%", at[1]) ? *++at : '\0';

        distinct |= field == 'r' || field == 'p';
        if (field == 'h' && gethostname(host, sizeof(host) - 1) == 0)
            append_safely(&out, host);
        else if (field == 'r')
            buffer_printf(&out, "%" PRId64, known_or(rank->number, 0));
        else if (field == 'p')
            buffer_printf(&out, "%d", getpid());
        else
            buffer_putc(&out, *at);
    }
    /* Where the launcher does not say that a host has several ranks, the lock on the file tells. */
    distinct |= *host && !rank_shares_its_host(rank);
    bool shared = rank->count > 1 && !distinct && !text_starts_with(pattern, "/dev/");
    *path = shared ? NULL : buffer_take(&out);
    buffer_free(&out);
    if (shared)
        return error_set(err, -EEXIST, "several ranks would write %s; put %%r in its name",
                         pattern);
    return *path ? 0 : error_no_memory(err);
}

static int open_default(struct destination *destination, const struct record_options *options,
                        const struct rank *rank, struct error *err)
{
    struct buffer name = {0};

    if (options->target == RECORD_COMMAND)
        append_safely(&name, text_base_name(options->command[0]));
    else if (options->target == RECORD_PID)
        buffer_printf(&name, "pid-%" PRId64, options->pid);
    if (name.size == 0)
        buffer_puts(&name, options->target == RECORD_SYSTEM ? "system" : "run");
    if (rank->count > 1)
        buffer_printf(&name, "-rank%" PRId64, rank->number);

    size_t stem_size = name.size;
    for (int number = 0; number < MOST_DEFAULT_NAMES && !name.failed; number++) {
        name.size = stem_size;
        buffer_printf(&name, number ? "-%d.runchart" : ".runchart", number);
        destination->fd =
            open(buffer_text(&name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DESTINATION_MODE);
        if (destination->fd >= 0 || errno != EEXIST)
            break;
    }
    int rc = destination->fd < 0 ? error_system(err, "cannot write %s", buffer_text(&name)) : 0;
    destination->path = buffer_take(&name);
    destination->reserved = rc == 0;
    return rc == 0 && !destination->path ? error_no_memory(err) : rc;
}

bool destination_is_being_recorded(const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;

    file_close(&fd);
    return locked;
}

static int refuse_shared(const char *path, struct error *err)
{
    return error_set(err, -EBUSY,
                     "another runchart is recording into %s; put %%r or %%p in the name", path);
}

static int open_named(struct destination *destination, const char *pattern, const struct rank *rank,
                      struct error *err)
{
    int rc = destination_expand(pattern, rank, &destination->path, err);

    if (rc < 0)
        return rc;
    if (strcmp(destination->path, "-") == 0 || !*destination->path)
        return error_set(err, -EINVAL, "-o needs a file's name; standard output is the command's");
    rc = output_open(&destination->replacer, destination->path, DESTINATION_MODE, err);
    if (rc < 0)
        return rc;
    if (destination->replacer.temporary && destination_is_being_recorded(destination->path))
        return refuse_shared(destination->path, err);
    destination->fd = fcntl(fileno(destination->replacer.stream), F_DUPFD_CLOEXEC, 3);
    return destination->fd < 0 ? error_system(err, "cannot write %s", destination->path) : 0;
}

int destination_open(struct destination *destination, const struct record_options *options,
                     const struct rank *rank, struct error *err)
{
    struct stat file;

    *destination = (struct destination){.fd = -1, .replaced_fd = -1, .opened = true};
    int rc = options->output ? open_named(destination, options->output, rank, err)
                             : open_default(destination, options, rank, err);
    if (rc < 0)
        return rc;
    destination->regular = fstat(destination->fd, &file) == 0 && S_ISREG(file.st_mode);
    if (!destination->regular)
        return 0;
    fchmod(destination->fd, DESTINATION_MODE);
    flock(destination->fd, LOCK_EX | LOCK_NB);
    destination->is_link = lstat(destination->path, &file) == 0 && S_ISLNK(file.st_mode);
    destination->working_folder = getcwd(NULL, 0);
    destination->spare = tmpfile();
    if (destination->spare)
        fcntl(fileno(destination->spare), F_SETFD, FD_CLOEXEC);
    return 0;
}

bool destination_is_on_nfs(const struct destination *destination UNUSED)
{
#ifndef RUNCHART_POSIX
    struct statfs system;

    return destination->regular && fstatfs(destination->fd, &system) == 0 &&
           system.f_type == NFS_SUPER_MAGIC;
#else
    return false;
#endif
}

int destination_keep(struct destination *destination, struct error *err)
{
    struct output *replacer = &destination->replacer;

    destination->reserved = false;
    destination->kept = true;
    if (!replacer->stream)
        return 0;
    /* Two that started together both found the name free. The later one keeps out of the way. */
    if (replacer->temporary && link(replacer->temporary, replacer->path) == 0) {
        output_discard(replacer);
        return 0;
    }
    if (!replacer->temporary)
        return output_commit(replacer, err);
    if (!destination_is_being_recorded(replacer->path)) {
        destination->replaced_fd = open(replacer->path, O_RDONLY | O_CLOEXEC);
        return output_commit(replacer, err);
    }

    struct buffer other = {0};
    buffer_printf(&other, "%s.%d", replacer->path, getpid());
    int rc = refuse_shared(destination->path, err);
    if (!other.failed && rename(replacer->temporary, buffer_text(&other)) == 0) {
        error_prepend(err, "recording into %s instead", buffer_text(&other));
        free(destination->path);
        destination->path = buffer_take(&other);
    }
    buffer_free(&other);
    output_discard(replacer);
    return rc;
}

int destination_close(struct destination *destination, struct error *err)
{
    if (!destination->opened)
        return 0;
    destination->opened = false;
    if (destination->spare)
        fclose(destination->spare);
    free(destination->working_folder);
    file_close(&destination->replaced_fd);
    if (destination->reserved && destination->path)
        unlink(destination->path);
    output_discard(&destination->replacer);
    /* A network file system may report a failed write only now. */
    if (destination->fd >= 0 && close(destination->fd) < 0)
        return error_system(err, "cannot write %s", destination->path);
    return 0;
}
