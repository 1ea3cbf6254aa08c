#include "record/rank.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "record/os/procfs.h"

enum {
    MOST_ANCESTORS = 64
};

/* In the order in which they usually nest, from the inside. */
static const struct launcher {
    const char *name, *number, *count;
    bool needs_count;
} launchers[] = {
    {"torchrun", "RANK", "WORLD_SIZE", true},
    {"openmpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"pmi", "PMI_RANK", "PMI_SIZE"},
    {"slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", true},
    {"pmi", "PMIX_RANK"},
    {"slurm", "SLURM_PROCID"},
};

static const struct launcher *const torchrun = &launchers[0];

static int64_t variable_number(const char *name)
{
    const char *text = name ? getenv(name) : NULL;
    int64_t number;

    return text && parse_int(text, &number) && number >= 0 ? number : UNKNOWN;
}

static struct rank rank_by(const struct launcher *launcher)
{
    return (struct rank){launcher->name, variable_number(launcher->number),
                         variable_number(launcher->count)};
}

/* Whether NUL-separated variables give the name the value that it has here. */
static bool agrees(const struct buffer *variables, const char *name)
{
    const char *value = name ? getenv(name) : NULL;

    for (size_t at = 0; value && at < variables->size; at += strlen(variables->data + at) + 1) {
        const char *entry = variables->data + at;

        if (strncmp(entry, name, strlen(name)) == 0 && entry[strlen(name)] == '=')
            return strcmp(entry + strlen(name) + 1, value) == 0;
    }
    return !value;
}

/*
 * Of a set of launchers, as bits, those that set their variables last: going up through the
 * ancestors, theirs are the first to differ.
 */
static unsigned latest_of(unsigned present)
{
    int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct proc_stat ancestor = {.parent = getppid()};
    struct buffer variables = {0};
    unsigned latest = 0;
    char path[32];

    for (int i = 0; i < MOST_ANCESTORS && latest == 0; i++) {
        snprintf(path, sizeof(path), "%d/environ", (int)ancestor.parent);
        if (file_read_all(proc, path, &variables) < 0 ||
            !procfs_stat(proc, ancestor.parent, &ancestor))
            break;
        buffer_text(&variables);
        for (size_t bit = 0; bit < COUNT_OF(launchers); bit++)
            if (!agrees(&variables, launchers[bit].number) ||
                !agrees(&variables, launchers[bit].count))
                latest |= present & 1u << bit;
    }
    buffer_free(&variables);
    file_close(&proc);
    return latest ? latest : present;
}

/* Scripts and container images set RANK and WORLD_SIZE too, around the launcher that counts. */
static bool is_torchrun_inside(const struct launcher *other)
{
    struct rank torch = rank_by(torchrun), outer = rank_by(other);

    if (torch.count <= 1 && (outer.count > 1 || outer.number > 0))
        return false;
    return getenv("TORCHELASTIC_RUN_ID") || getenv("LOCAL_RANK") ||
           (torch.number >= outer.number && torch.count > outer.count);
}

struct rank rank_from_environment(void)
{
    const struct launcher *first = NULL;
    unsigned present = 0;

    for (size_t bit = 0; bit < COUNT_OF(launchers); bit++)
        if (known(variable_number(launchers[bit].number)) &&
            (!launchers[bit].needs_count || getenv(launchers[bit].count)))
            present |= 1u << bit;
    if (present & (present - 1))
        present = latest_of(present);
    for (size_t bit = 0; bit < COUNT_OF(launchers); bit++) {
        if (!(present & 1u << bit))
            continue;
        if (first)
            return rank_by(
                first != torchrun || is_torchrun_inside(&launchers[bit]) ? first : &launchers[bit]);
        first = &launchers[bit];
    }
    return first ? rank_by(first) : (struct rank){NULL, UNKNOWN, UNKNOWN};
}

bool rank_shares_its_host(const struct rank *rank)
{
    int64_t slurm_hosts = variable_number("SLURM_STEP_NUM_NODES");

    return variable_number("LOCAL_WORLD_SIZE") > 1 ||
           variable_number("OMPI_COMM_WORLD_LOCAL_SIZE") > 1 ||
           variable_number("MPI_LOCALNRANKS") > 1 ||
           (known(slurm_hosts) && rank->count > slurm_hosts);
}
