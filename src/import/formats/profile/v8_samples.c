#include "import/formats/profile/v8_samples.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define SHORTEST_PAUSE_NS (5 * NS_PER_S)

struct v8_node {
    int64_t hit_count;
    uint32_t parent, frame, stack;
    bool is_root, is_visited;
};

static int find_node(struct v8_samples *v8, int64_t id, uint32_t *index, struct error *err)
{
    uint64_t *found = map_ensure(&v8->node_by_id, (uint64_t)id, v8->nodes.count);
    bool is_new = found && *found == v8->nodes.count;

    if (!found || (is_new && !ARRAY_PUSH(&v8->nodes, (struct v8_node){0, NO_ID, NO_ID, NO_ID})))
        return error_no_memory(err);
    *index = (uint32_t)*found;
    return job_count(v8->in->job, is_new, err);
}

int v8_add_call(struct v8_samples *v8, int64_t id, const struct v8_call *call, struct error *err)
{
    const char *function = call->function && *call->function ? call->function : "(anonymous)";
    const char *url = call->url ? call->url : "";
    uint32_t index;
    int rc = find_node(v8, id, &index, err);

    if (rc < 0)
        return rc;
    /* The line is where the function begins, which tells those of one name apart. */
    buffer_clear(&v8->module);
    buffer_puts(&v8->module, text_starts_with(url, "file://") ? url + strlen("file://") : url);
    if (*url && call->line >= 0)
        buffer_printf(&v8->module, ":%" PRId64, known_sum(call->line, 1));
    struct v8_node *node = &v8->nodes.items[index];

    node->hit_count = call->hit_count;
    node->is_root = strcmp(function, "(root)") == 0;
    if (!node->is_root)
        node->frame = writer_frame(v8->out, function, *url ? buffer_text(&v8->module) : NULL);
    return v8->module.failed ? error_no_memory(err) : 0;
}

int v8_add_child(struct v8_samples *v8, int64_t parent_id, int64_t child_id, struct error *err)
{
    uint32_t parent, child;
    int rc = find_node(v8, parent_id, &parent, err);

    if (rc == 0 && (rc = find_node(v8, child_id, &child, err)) == 0)
        v8->nodes.items[child].parent = parent;
    return rc;
}

int v8_add_sample(struct v8_samples *v8, int64_t id, struct error *err)
{
    uint32_t index;
    int rc = find_node(v8, id, &index, err);

    if (rc < 0)
        return rc;
    return ARRAY_PUSH(&v8->sampled, index) ? job_count(v8->in->job, 1, err) : error_no_memory(err);
}

int v8_add_delta(struct v8_samples *v8, int64_t delta_ns, struct error *err)
{
    return ARRAY_PUSH(&v8->deltas_ns, delta_ns) ? job_count(v8->in->job, 1, err)
                                                : error_no_memory(err);
}

/* Stopping at a node that was visited also breaks a cycle of parents. */
static bool make_stacks(struct v8_samples *v8)
{
    struct v8_node *nodes = v8->nodes.items;
    id_array path = {0};
    bool fine = true;

    for (uint32_t index = 0; fine && index < v8->nodes.count; index++) {
        uint32_t at = index;

        for (; fine && at != NO_ID && !nodes[at].is_visited; at = nodes[at].parent) {
            nodes[at].is_visited = true;
            fine = ARRAY_PUSH(&path, at);
        }
        for (uint32_t stack = at == NO_ID ? NO_ID : nodes[at].stack; path.count > 0;) {
            struct v8_node *node = &nodes[path.items[--path.count]];

            if (node->frame == NO_ID && !node->is_root)
                node->frame = writer_frame(v8->out, "[unknown]", NULL);
            node->stack = stack = node->is_root ? NO_ID : writer_stack(v8->out, stack, node->frame);
        }
    }
    ARRAY_FREE(&path);
    return fine;
}

static int write_sample(struct v8_samples *v8, uint32_t node, struct stack_sample sample,
                        struct error *err)
{
    sample.stack = v8->nodes.items[node].stack;
    if (sample.stack == NO_ID)
        sample.stack = writer_stack(v8->out, NO_ID, writer_frame(v8->out, "(program)", NULL));
    writer_stack_sample(v8->out, &sample);
    return job_count(v8->in->job, 0, err);
}

struct timed_node {
    int64_t time_ns;
    uint32_t node;
};

static int by_time(const void *a, const void *b, void *context UNUSED)
{
    return COMPARE(((const struct timed_node *)a)->time_ns,
                   ((const struct timed_node *)b)->time_ns);
}

/* Deltas may be negative, as samples come from two threads, but none can exceed the whole. */
static void add_up_deltas(struct v8_samples *v8, struct v8_span span, struct timed_node *out)
{
    int64_t longest_ns = known(span.end_ns) ? span.end_ns - span.start_ns : V8_LONGEST_DELTA_NS;
    int64_t last_ns = known_or(span.end_ns, TIME_LIMIT_NS), time_ns = span.start_ns, impossible = 0;

    for (size_t i = 0; i < v8->sampled.count; i++) {
        int64_t delta_ns = v8->deltas_ns.items[i];

        if (delta_ns < -longest_ns || delta_ns > longest_ns)
            impossible++;
        else
            time_ns = known_sum(time_ns, delta_ns);
        out[i] = (struct timed_node){CLAMP(time_ns, span.start_ns, last_ns), v8->sampled.items[i]};
    }
    if (impossible > 0)
        job_warn(v8->in->job, "Left out the impossible time of %s of the CPU samples in %s.",
                 units_count(impossible).text, v8->in->name);
}

/* As when the process was stopped. */
static bool is_pause(int64_t step_ns, int64_t step_before_ns)
{
    return step_ns > SHORTEST_PAUSE_NS && step_ns / 100 > step_before_ns;
}

static int write_timed(struct v8_samples *v8, struct v8_span span, struct error *err)
{
    size_t count = v8->sampled.count;
    struct timed_node *timed = calloc(count, sizeof(*timed));
    struct stack_sample sample = {.count = 1,
                                  .event = writer_event(v8->out, "wall", "nanoseconds"),
                                  .task = NO_ID,
                                  .program = span.program};

    if (!timed)
        return error_no_memory(err);
    add_up_deltas(v8, span, timed);
    int rc = array_sort_stable(timed, count, sizeof(*timed), by_time, NULL) < 0
                 ? error_no_memory(err)
                 : 0;

    for (size_t i = 0; rc == 0 && i < count; i++) {
        int64_t until_ns = i + 1 < count ? timed[i + 1].time_ns : span.end_ns;

        sample.time_ns = timed[i].time_ns;
        /* Before a pause, or last without an end, a sample weighs what the one before did. */
        if (known(until_ns) && is_pause(until_ns - sample.time_ns, sample.weight))
            writer_gap(v8->out, &(struct gap){NO_ID, sample.time_ns + sample.weight, until_ns,
                                              UNKNOWN, "V8 took no samples"});
        else if (known(until_ns))
            sample.weight = until_ns - sample.time_ns;
        rc = write_sample(v8, timed[i].node, sample, err);
    }
    free(timed);
    return rc;
}

/* For a profile that was cut off before its times, or saved without its samples. */
static int write_untimed(struct v8_samples *v8, const char *program, struct error *err)
{
    int rc = 0;

    for (size_t i = 0; v8->sampled.count > 0 && i < v8->nodes.count; i++)
        v8->nodes.items[i].hit_count = 0;
    ARRAY_EACH(node, &v8->sampled)
        v8->nodes.items[*node].hit_count++;
    for (uint32_t node = 0; rc == 0 && node < v8->nodes.count; node++) {
        int64_t count = v8->nodes.items[node].hit_count;

        if (count > 0)
            rc = write_sample(v8, node,
                              (struct stack_sample){UNKNOWN, count, count, NO_ID,
                                                    writer_event(v8->out, "samples", "count"),
                                                    NO_ID, program},
                              err);
    }
    return rc;
}

int v8_write_samples(struct v8_samples *v8, struct v8_span span, struct error *err)
{
    if (!make_stacks(v8))
        return error_no_memory(err);
    if (span.end_ns <= span.start_ns)
        span.end_ns = UNKNOWN;
    if (v8->sampled.count > 0 && v8->deltas_ns.count >= v8->sampled.count)
        return write_timed(v8, span, err);
    if (v8->sampled.count > 0)
        job_warn(v8->in->job, "%s lacks the times of its CPU samples, so they all weigh the same.",
                 v8->in->name);
    return write_untimed(v8, span.program, err);
}

void v8_samples_release(struct v8_samples *v8)
{
    ARRAY_FREE(&v8->nodes);
    ARRAY_FREE(&v8->sampled);
    ARRAY_FREE(&v8->deltas_ns);
    map_free(&v8->node_by_id);
    buffer_free(&v8->module);
}
