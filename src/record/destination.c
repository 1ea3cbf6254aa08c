#include "record/destination.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"

enum {
    PRIVATE_MODE = 0600,
    STEM_BYTES = 64,
    MOST_DEFAULT_NAMES = 1000000
};

static int64_t variable_number(const char *name)
{
    const char *text = name ? getenv(name) : NULL;
    int64_t number;

    return text && parse_int(text, &number) && number >= 0 ? number : UNKNOWN;
}

struct rank rank_from_environment(void)
{
    /* Launchers nest, as torchrun does under srun, so the innermost comes first. */
    static const struct {
        const char *launcher, *number, *count, *required;
    } launchers[] = {
        {"torchrun", "RANK", "WORLD_SIZE", "WORLD_SIZE"},
        {"openmpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", NULL},
        {"pmi", "PMI_RANK", "PMI_SIZE", NULL},
        {"slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_TASKS"},
        {"pmi", "PMIX_RANK", NULL, NULL},
        {"slurm", "SLURM_PROCID", NULL, NULL},
    };

    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        int64_t number = variable_number(launchers[i].number);
        if (known(number) && (!launchers[i].required || getenv(launchers[i].required)))
            return (struct rank){launchers[i].launcher, number,
                                 variable_number(launchers[i].count)};
    }
    return (struct rank){NULL, UNKNOWN, UNKNOWN};
}

static void append_safely(struct buffer *out, const char *text)
{
    for (size_t i = 0; text[i] && i < STEM_BYTES; i++) {
        bool plain = isalnum((unsigned char)text[i]) || text[i] == '+' ||
                     (i > 0 && (text[i] == '.' || text[i] == '-'));
        buffer_putc(out, plain ? text[i] : '_');
    }
}

static bool ranks_share_a_host(const struct rank *rank)
{
    int64_t slurm_hosts = variable_number("SLURM_STEP_NUM_NODES");

    return variable_number("LOCAL_WORLD_SIZE") > 1 ||
           variable_number("OMPI_COMM_WORLD_LOCAL_SIZE") > 1 ||
           variable_number("MPI_LOCALNRANKS") > 1 ||
           (known(slurm_hosts) && rank->count > slurm_hosts);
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
    distinct |= *host && !ranks_share_a_host(rank);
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
            open(buffer_text(&name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_MODE);
        if (destination->fd >= 0 || errno != EEXIST)
            break;
    }
    int rc = destination->fd < 0 ? error_system(err, "cannot write %s", buffer_text(&name)) : 0;
    destination->path = buffer_take(&name);
    destination->reserved = rc == 0;
    return rc == 0 && !destination->path ? error_no_memory(err) : rc;
}

static bool is_being_recorded(const char *path)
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
    rc = output_open(&destination->replacer, destination->path, PRIVATE_MODE, err);
    if (rc < 0)
        return rc;
    if (destination->replacer.temporary && is_being_recorded(destination->path))
        return refuse_shared(destination->path, err);
    destination->fd = fcntl(fileno(destination->replacer.stream), F_DUPFD_CLOEXEC, 3);
    return destination->fd < 0 ? error_system(err, "cannot write %s", destination->path) : 0;
}

int destination_open(struct destination *destination, const struct record_options *options,
                     const struct rank *rank, struct error *err)
{
    struct stat file;

    *destination = (struct destination){.fd = -1, .opened = true};
    int rc = options->output ? open_named(destination, options->output, rank, err)
                             : open_default(destination, options, rank, err);
    if (rc < 0)
        return rc;
    destination->regular = fstat(destination->fd, &file) == 0 && S_ISREG(file.st_mode);
    if (destination->regular) {
        fchmod(destination->fd, PRIVATE_MODE);
        flock(destination->fd, LOCK_EX | LOCK_NB);
    }
    return 0;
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
    if (!replacer->temporary || !is_being_recorded(replacer->path))
        return output_commit(replacer, err);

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

/* The command may have cleaned the folder, as `git clean` does. The open file still has it all. */
static int restore_if_removed(const struct destination *destination, struct error *err)
{
    struct output copy;
    struct stat file;
    char source[32], block[65536];

    if (fstat(destination->fd, &file) < 0 || file.st_nlink > 0 ||
        access(destination->path, F_OK) == 0)
        return 0;
    char *folder =
        strndup(destination->path, (size_t)(text_base_name(destination->path) - destination->path));
    int rc = folder ? file_make_folders(folder, err) : error_no_memory(err);
    free(folder);
    snprintf(source, sizeof(source), "/dev/fd/%d", destination->fd);
    FILE *removed = rc == 0 ? fopen(source, "re") : NULL;
    if (!removed)
        return rc < 0 ? rc
                      : error_system(err, "cannot bring back %s, which was removed",
                                     destination->path);
    rc = output_open(&copy, destination->path, PRIVATE_MODE, err);
    for (size_t size; rc == 0 && (size = fread(block, 1, sizeof(block), removed)) > 0;)
        fwrite(block, 1, size, copy.stream);
    fclose(removed);
    return rc < 0 ? rc : output_commit(&copy, err);
}

int destination_close(struct destination *destination, struct error *err)
{
    if (!destination->opened)
        return 0;
    destination->opened = false;
    int rc = destination->kept && destination->regular ? restore_if_removed(destination, err) : 0;
    if (destination->reserved && destination->path)
        unlink(destination->path);
    output_discard(&destination->replacer);
    /* A network file system may report a failed write only now. */
    if (destination->fd >= 0 && close(destination->fd) < 0)
        return error_system(err, "cannot write %s", destination->path);
    return rc;
}
