/* Copies one input into the joined run, with new ids and times. */
#include <inttypes.h>
#include <string.h>

#include "transform/merge/parts.h"

struct copier {
    struct merger *merger;
    struct merge_part *part;
    const struct run *run;
    uint32_t *tasks; /* the joined run's id for each of the part's */
};

static uint32_t *blank_ids(struct merger *merger, size_t count)
{
    uint32_t *ids = malloc((count + 1) * sizeof(*ids));

    if (ids)
        memset(ids, 0xff, (count + 1) * sizeof(*ids));
    merger->failed |= !ids;
    return ids;
}

static uint32_t new_id(const uint32_t *ids, uint32_t id, uint32_t fallback)
{
    return id == NO_ID || ids[id] == NO_ID ? fallback : ids[id];
}

/* Machines that share a name are told apart, and containers that share a kernel are pointed out. */
static uint32_t add_host(struct merger *merger, const struct track *host, const char *boot_id)
{
    struct buffer key = {0}, name = {0};

    buffer_puts(&key, host->name);
    uint64_t *namesakes = merge_slot(merger, &merger->hosts_by_name, &key, 0);
    buffer_puts(&name, host->name);
    if (namesakes && ++*namesakes > 1)
        buffer_printf(&name, " (%" PRIu64 ")", *namesakes);
    uint32_t id = writer_track(merger->out, TRACK_HOST, NO_ID, buffer_text(&name), host->number);

    if (boot_id) {
        buffer_puts(&key, boot_id);
        const uint64_t *first = merge_slot(merger, &merger->hosts_by_kernel, &key, id);
        if (first && *first != id)
            writer_warn(merger->out, "Some hosts are containers on one machine, so their host-wide "
                                     "readings repeat each other.");
    }
    buffer_free(&name);
    return id;
}

static uint32_t add_shared_track(struct copier *copier, uint32_t id, const struct track *track)
{
    struct merger *merger = copier->merger;
    bool is_host = track->kind == TRACK_HOST;
    const char *identity = run_fact(copier->run, id, is_host ? FACT_BOOT_ID : FACT_GPU_UUID);
    struct buffer key = {0};

    /* Without a machine to place it on, "GPU 0" of one trace need not be that of another. */
    if (!identity && (is_host ? !*track->name : track->parent == NO_ID))
        return writer_add_track(merger->out, track);
    buffer_printf(&key, "%d %s%c", (int)track->kind, identity ? identity : "", '\0');
    if (is_host || !identity)
        buffer_printf(&key, "%" PRIu32 " %" PRId64 " %s", track->parent, track->number,
                      track->name);
    uint64_t *slot = merge_slot(merger, &merger->shared_tracks, &key, NO_ID);
    if (slot && *slot == NO_ID)
        *slot = is_host ? add_host(merger, track, identity) : writer_add_track(merger->out, track);
    return slot ? (uint32_t)*slot : NO_ID;
}

/* A source without a tree, such as a trace, is given one to carry its outcome. */
static void ensure_tree(struct copier *copier)
{
    struct merge_part *part = copier->part;
    uint32_t tree = run_find_track(copier->run, TRACK_TREE, 0);
    uint32_t host = run_find_track(copier->run, TRACK_HOST, 0);

    part->tree = new_id(part->tracks, tree, NO_ID);
    if (part->tree == NO_ID)
        part->tree = writer_track(copier->merger->out, TRACK_TREE,
                                  new_id(part->tracks, host, NO_ID), part->name, UNKNOWN);
}

static void copy_track(struct copier *copier, uint32_t id)
{
    struct merge_part *part = copier->part;
    struct track track = copier->run->tracks.items[id];
    bool shared = merge_is_shared(track.kind);

    track.parent = new_id(part->tracks, track.parent, shared ? NO_ID : part->tree);
    track.task = shared ? NO_ID : new_id(copier->tasks, track.task, NO_ID);
    part->tracks[id] = shared ? add_shared_track(copier, id, &track)
                              : writer_add_track(copier->merger->out, &track);
}

static uint32_t put_task(struct copier *copier, uint32_t id)
{
    struct task task = copier->run->tasks.items[id];

    task.parent = new_id(copier->tasks, task.parent, NO_ID);
    task.track = new_id(copier->part->tracks, task.track, copier->part->tree);
    task.start_ns = merge_time(copier->part, task.start_ns);
    task.end_ns = merge_time(copier->part, task.end_ns);
    if (copier->tasks[id] == NO_ID)
        return writer_add_task(copier->merger->out, &task);
    writer_update_task(copier->merger->out, copier->tasks[id], &task);
    return copier->tasks[id];
}

/* Whether all that the track refers to has been copied, or is taken for granted. */
static bool is_ready(const struct copier *copier, const struct track *track)
{
    if (merge_is_shared(track->kind))
        return true;
    if (track->kind == TRACK_TREE)
        return track->task == NO_ID;
    return copier->part->tree != NO_ID && track->task == NO_ID &&
           (track->parent == NO_ID || copier->part->tracks[track->parent] != NO_ID);
}

static void copy_ready_tracks(struct copier *copier, bool all)
{
    for (uint32_t id = 0; id < copier->run->tracks.count; id++)
        if (copier->part->tracks[id] == NO_ID &&
            (all || is_ready(copier, &copier->run->tracks.items[id])))
            copy_track(copier, id);
}

/* Tracks and tasks refer to each other, so a task on a task's own track is written twice. */
static void copy_tracks_and_tasks(struct copier *copier)
{
    const struct run *run = copier->run;
    ARRAY(uint32_t) early = {0};

    copy_ready_tracks(copier, false);
    ensure_tree(copier);
    copy_ready_tracks(copier, false);
    for (uint32_t id = 0; id < run->tasks.count; id++) {
        uint32_t track = run->tasks.items[id].track;

        copier->tasks[id] = put_task(copier, id);
        if (track != NO_ID && copier->part->tracks[track] == NO_ID)
            copier->merger->failed |= !ARRAY_PUSH(&early, id);
    }
    copy_ready_tracks(copier, true);
    ARRAY_EACH(id, &early)
        put_task(copier, *id);
    ARRAY_FREE(&early);
}

static void copy_profile(struct copier *copier)
{
    const struct run *run = copier->run;
    struct run_writer *out = copier->merger->out;
    uint32_t *frames = blank_ids(copier->merger, run->frames.count);
    uint32_t *stacks = blank_ids(copier->merger, run->stacks.count);
    uint32_t *events = blank_ids(copier->merger, run->events.count);

    if (frames && stacks && events) {
        for (size_t i = 0; i < run->frames.count; i++)
            frames[i] =
                writer_frame(out, run->frames.items[i].function, run->frames.items[i].module);
        for (size_t i = 0; i < run->stacks.count; i++)
            stacks[i] = writer_stack(out, new_id(stacks, run->stacks.items[i].caller, NO_ID),
                                     frames[run->stacks.items[i].frame]);
        for (size_t i = 0; i < run->events.count; i++)
            events[i] = writer_event(out, run->events.items[i].name, run->events.items[i].unit);
        ARRAY_EACH(original, &run->stack_samples) {
            struct stack_sample sample = *original;

            sample.time_ns = merge_time(copier->part, sample.time_ns);
            sample.stack = stacks[sample.stack];
            sample.event = events[sample.event];
            sample.task = new_id(copier->tasks, sample.task, NO_ID);
            writer_stack_sample(out, &sample);
        }
    }
    free(frames);
    free(stacks);
    free(events);
}

static void copy_python(struct copier *copier)
{
    const struct run *run = copier->run;
    struct run_writer *out = copier->merger->out;
    uint32_t *stacks = blank_ids(copier->merger, run->python_stacks.count);

    if (!stacks)
        return;
    for (size_t i = 0; i < run->python_stacks.count; i++) {
        struct stack stack = run->python_stacks.items[i];
        uint32_t line = writer_python_line(out, &run->python_lines.items[stack.frame]);

        stacks[i] = writer_python_stack(out, new_id(stacks, stack.caller, NO_ID), line);
    }
    ARRAY_EACH(original, &run->python_samples) {
        struct python_sample sample = *original;

        sample.start_ns = merge_time(copier->part, sample.start_ns);
        sample.end_ns = merge_time(copier->part, sample.end_ns);
        sample.stack = stacks[sample.stack];
        sample.task = copier->tasks[sample.task];
        writer_python_sample(out, &sample);
    }
    free(stacks);
}

static void copy_waits_and_edges(struct copier *copier)
{
    struct run_writer *out = copier->merger->out;

    ARRAY_EACH(original, &copier->run->waits) {
        struct thread_wait wait = *original;

        wait.start_ns = merge_time(copier->part, wait.start_ns);
        wait.end_ns = merge_time(copier->part, wait.end_ns);
        wait.task = copier->tasks[wait.task];
        wait.other_task = new_id(copier->tasks, wait.other_task, NO_ID);
        writer_wait(out, &wait);
    }
    ARRAY_EACH(edge, &copier->run->edges)
        writer_edge(out, (struct edge){copier->tasks[edge->before], copier->tasks[edge->after]});
}

static void copy_notes(struct copier *copier)
{
    const struct merge_part *part = copier->part;
    struct run_writer *out = copier->merger->out;
    bool was_merged = copier->run->tree_outcomes.count > 0;

    ARRAY_EACH(original, &copier->run->marks) {
        struct mark mark = *original;

        mark.time_ns = merge_time(part, mark.time_ns);
        mark.track = new_id(part->tracks, mark.track, part->tree);
        writer_mark(out, &mark);
    }
    ARRAY_EACH(original, &copier->run->gaps) {
        struct gap gap = *original;

        gap.start_ns = merge_time(part, gap.start_ns);
        gap.end_ns = merge_time(part, gap.end_ns);
        gap.track = new_id(part->tracks, gap.track, part->tree);
        writer_gap(out, &gap);
    }
    ARRAY_EACH(fact, &copier->run->facts)
        if (fact->track != NO_ID || !was_merged)
            writer_fact(out, new_id(part->tracks, fact->track, part->tree), fact->key, "%s",
                        fact->value);
    ARRAY_EACH(warning, &copier->run->warnings)
        if (!merge_is_stale_warning(*warning))
            writer_warn(out, "%s", *warning);
}

static void add_tree(struct copier *copier, uint32_t source, struct outcome outcome)
{
    const struct merge_part *part = copier->part;

    outcome.track = new_id(part->tracks, source, part->tree);
    outcome.start_ns = merge_time(part, outcome.start_ns);
    outcome.end_ns = merge_time(part, outcome.end_ns);
    outcome.peak_memory_time_ns = merge_time(part, outcome.peak_memory_time_ns);
    copier->merger->failed |=
        !ARRAY_PUSH(&copier->merger->trees, (struct merge_tree){part, source, outcome});
}

void merge_copy_part(struct merger *merger, struct merge_part *part)
{
    const struct run *run = part->run;
    struct copier copier = {merger, part, run, blank_ids(merger, run->tasks.count)};

    part->tree = NO_ID;
    part->tracks = blank_ids(merger, run->tracks.count);
    if (copier.tasks && part->tracks) {
        copy_tracks_and_tasks(&copier);
        copy_profile(&copier);
        copy_python(&copier);
        copy_waits_and_edges(&copier);
        copy_notes(&copier);
        ARRAY_EACH(outcome, &run->tree_outcomes)
            add_tree(&copier, outcome->track, *outcome);
        if (run->tree_outcomes.count == 0)
            add_tree(&copier, run_find_track(run, TRACK_TREE, 0), run->outcome);
    }
    free(copier.tasks);
}
