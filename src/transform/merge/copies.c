#include "transform/merge/copies.h"

#include <string.h>

/* A hash of the times and readings, for a source that may name neither its host nor its rank. */
static uint64_t fingerprint(const struct run *run)
{
    uint64_t hash = run->stack_samples.count;

    ARRAY_EACH(task, &run->tasks) {
        int64_t numbers[] = {task->start_ns,       task->end_ns,     task->pid,        task->cpu_ns,
                             task->peak_rss_bytes, task->read_bytes, task->write_bytes};
        hash = hash_number(hash) ^ hash_bytes(numbers, sizeof(numbers)) ^
               hash_bytes(task->name, strlen(task->name));
    }
    ARRAY_EACH(series, &run->series) {
        struct readings_cursor cursor = readings_begin(&series->readings);
        for (struct point point; readings_next(&cursor, &point);)
            hash = hash_number(hash) ^ hash_bytes(&point, sizeof(point));
    }
    ARRAY_EACH(sample, &run->stack_samples)
        hash = hash_number(hash ^ sample->stack) ^ (uint64_t)sample->weight;
    ARRAY_EACH(track, &run->tracks)
        hash = hash_number(hash ^ (uint64_t)track->number) ^
               hash_bytes(track->name, strlen(track->name));
    ARRAY_EACH(fact, &run->facts)
        if (fact->track != NO_ID)
            hash = hash_number(hash) ^ hash_bytes(fact->value, strlen(fact->value));
    return hash;
}

/* What tells one recorded command from every other, also after it has been merged. */
static uint64_t command_key(const struct run *run, uint32_t tree, const struct outcome *outcome,
                            uint64_t *run_fingerprint)
{
    uint32_t host = run_enclosing_track(run, tree, TRACK_HOST);
    int64_t numbers[] = {tree == NO_ID ? UNKNOWN : run->tracks.items[tree].number,
                         outcome->wall_clock_ns, outcome->end_ns - outcome->start_ns,
                         outcome->cpu_ns};
    uint64_t key = hash_number(hash_bytes(numbers, sizeof(numbers)));

    if (host != NO_ID)
        return key ^ hash_bytes(run->tracks.items[host].name, strlen(run->tracks.items[host].name));
    if (!*run_fingerprint)
        *run_fingerprint = fingerprint(run);
    return key ^ *run_fingerprint;
}

int known_runs_add(struct known_runs *runs, const struct run *run, const char *name,
                   const char **original)
{
    bool is_merged = run->tree_outcomes.count > 0, all_seen = true;
    uint64_t own = runs->names.count, earlier = own, run_fingerprint = 0;

    *original = NULL;
    if (!ARRAY_PUSH(&runs->names, name))
        return -ENOMEM;
    for (size_t i = 0; i < MAX(run->tree_outcomes.count, 1); i++) {
        const struct outcome *outcome = is_merged ? &run->tree_outcomes.items[i] : &run->outcome;
        uint32_t tree = is_merged ? outcome->track : run_find_track(run, TRACK_TREE, 0);
        const uint64_t *first = &own;

        if (known(outcome->wall_clock_ns))
            first = map_ensure(&runs->run_by_command,
                               command_key(run, tree, outcome, &run_fingerprint), own);
        if (!first)
            return -ENOMEM;
        earlier = *first;
        all_seen &= earlier != own;
    }
    *original = all_seen ? runs->names.items[earlier] : NULL;
    return 0;
}

void known_runs_free(struct known_runs *runs)
{
    ARRAY_FREE(&runs->names);
    map_free(&runs->run_by_command);
}
