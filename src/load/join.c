#include "load/join.h"

#include <string.h>

#include "base/output.h"
#include "store/store.h"

static bool follows(const struct outcome *later, const struct outcome *earlier)
{
    return known(later->wall_clock_ns) && known(earlier->wall_clock_ns) &&
           later->wall_clock_ns - earlier->wall_clock_ns >= earlier->end_ns;
}

/* GPU logs that name no machine and never overlap are one log, rotated: their GPUs are the same. */
static void link_rotated_logs(const struct imported *sources)
{
    ARRAY_EACH(run, &sources->runs) {
        if (strcmp(run_fact(*run, NO_ID, FACT_FORMAT), "nvidia-smi") != 0 ||
            *(*run)->tracks.items[0].name)
            return;
        for (struct run *const *other = sources->runs.items; other < run; other++)
            if (!follows(&(*run)->outcome, &(*other)->outcome) &&
                !follows(&(*other)->outcome, &(*run)->outcome))
                return;
    }
    ARRAY_EACH(run, &sources->runs)
        writer_fact(&(*run)->writer, run_find_track(*run, TRACK_HOST, 0), FACT_BOOT_ID,
                    "not stated");
}

/* `format` may be NULL. */
static int merge_sources(const struct imported *sources, struct merge_plan plan, const char *format,
                         struct run **out, struct error *err)
{
    struct merge_input *inputs = calloc(sources->runs.count, sizeof(*inputs));
    struct run *run = run_new();
    int rc = inputs && run ? 0 : error_no_memory(err);

    for (size_t i = 0; rc == 0 && i < sources->runs.count; i++)
        inputs[i] = (struct merge_input){sources->names.items[i], sources->runs.items[i]};
    plan.inputs = inputs;
    plan.input_count = sources->runs.count;
    rc = rc < 0 ? rc : merge_runs(&plan, &run->writer, err);
    free(inputs);
    if (rc == 0 && format)
        writer_fact(&run->writer, NO_ID, FACT_FORMAT, "%s", format);
    rc = rc < 0 ? rc : run_finish(run, err);
    if (rc < 0)
        run_free(run);
    *out = rc < 0 ? NULL : run;
    return rc;
}

int join_sources(struct imported *sources, struct run **out, struct error *err)
{
    struct run **first = &sources->runs.items[0];

    if (sources->runs.count == 1) {
        *out = *first;
        *first = NULL;
        return 0;
    }
    link_rotated_logs(sources);
    return merge_sources(sources, (struct merge_plan){0}, run_fact(*first, NO_ID, FACT_FORMAT), out,
                         err);
}

int join_ranks(const struct imported *sources, const struct merge_offset *offsets,
               size_t offset_count, struct run **out, struct error *err)
{
    struct merge_plan plan = {.offsets = offsets, .offset_count = offset_count};

    return merge_sources(sources, plan, NULL, out, err);
}

/* The merge of one merged run is a copy of it. */
int join_save(const struct run *run, const char *path, struct error *err)
{
    struct merge_input input = {path, run};
    struct output output = {0};
    struct store *store = NULL;
    int rc = output_open(&output, path, 0600, err);

    rc = rc < 0 ? rc : store_create(fileno(output.stream), path, STORE_BATCH, &store, err);
    rc = rc < 0 ? rc : merge_runs(&(struct merge_plan){&input, 1}, store_writer(store), err);
    int close_rc = store_close(store, rc < 0 ? NULL : err);
    rc = rc < 0 ? rc : close_rc < 0 ? close_rc : output_commit(&output, err);
    output_discard(&output);
    return rc;
}
