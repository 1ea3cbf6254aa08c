#include "import/formats/trace/chrome_samples.h"

#include <string.h>

#include "base/units.h"
#include "import/formats/profile/v8_samples.h"
#include "import/text/numbers.h"

/* One thread's, which comes in chunks. */
struct chrome_profile {
    struct v8_samples v8;
    int64_t start_ns;
    int64_t elapsed_ns, earliest_ns, latest_ns; /* of its samples, from the start */
    uint32_t owner;
};

struct chrome_frame {
    uint32_t frame, parent; /* in the run, and in this list; or NO_ID */
    uint32_t stack;
    bool is_visited;
};

bool chrome_holds_samples(const struct chrome_event *event)
{
    return event->phase == 'P' ||
           (event->phase != 'X' && event->name &&
            (chrome_argument(event, "samples") ? strcmp(event->name, "CpuProfile") == 0 ||
                                                     strcmp(event->name, "ProfileChunk") == 0
                                               : strcmp(event->name, "StackCpuSampling") == 0));
}

static int64_t fixed_of(const char *text, int decimals)
{
    int64_t value = UNKNOWN;

    if (text)
        number_parse_fixed(text, strlen(text), decimals, &value);
    return value;
}

/* A node's arguments reach from its mark to the next node's. */
static int add_node(struct v8_samples *v8, struct chrome_event node, struct error *err)
{
    size_t count = 1;

    while (count < node.arguments.count &&
           strcmp(node.texts + node.arguments.items[count].key, CHROME_NODE_MARK) != 0)
        count++;
    node.arguments.count = count;
    int64_t id = chrome_integer(&node, "id"), parent = chrome_integer(&node, "parent");
    struct v8_call call = {chrome_argument(&node, "functionName"), chrome_argument(&node, "url"),
                           chrome_integer(&node, "lineNumber"), UNKNOWN};
    struct chrome_list children = chrome_list(&node, "children");
    int rc = v8_add_call(v8, id, &call, err);

    if (rc == 0 && known(parent))
        rc = v8_add_child(v8, parent, id, err);
    for (const char *child; (child = chrome_list_next(&children));)
        rc = rc < 0 ? rc : v8_add_child(v8, id, fixed_of(child, 0), err);
    return rc;
}

static struct chrome_profile *find_profile(struct chrome_samples *samples,
                                           const struct chrome_event *event)
{
    bool has_id = event->id.text || known(event->id.number);
    uint64_t key = has_id ? trace_id_key(trace_id_key(0, event->pid), event->id)
                          : samples->profiles.count; /* the whole profile is in this event */
    const uint64_t *index = map_ensure(&samples->profile_by_id, key, samples->profiles.count);
    struct chrome_profile blank = {{samples->in, samples->out},
                                   known_or(event->time_ns, 0),
                                   .owner = trace_owner(samples->trace, false, event->pid)};

    return !index || (*index == samples->profiles.count && !ARRAY_PUSH(&samples->profiles, blank))
               ? NULL
               : &samples->profiles.items[*index];
}

static int add_delta(struct chrome_profile *profile, int64_t delta_ns, struct error *err)
{
    if (delta_ns >= -V8_LONGEST_DELTA_NS && delta_ns <= V8_LONGEST_DELTA_NS)
        profile->elapsed_ns = CLAMP(profile->elapsed_ns + delta_ns, -TIME_LIMIT_NS, TIME_LIMIT_NS);
    if (profile->v8.deltas_ns.count == 0 || profile->elapsed_ns < profile->earliest_ns)
        profile->earliest_ns = MAX(profile->elapsed_ns, 0);
    profile->latest_ns = MAX(profile->latest_ns, profile->elapsed_ns);
    return v8_add_delta(&profile->v8, delta_ns, err);
}

static int add_chunk(struct chrome_samples *samples, const struct chrome_event *event,
                     struct error *err)
{
    struct chrome_profile *profile = find_profile(samples, event);
    struct chrome_list ids = chrome_list(event, "samples"),
                       deltas = chrome_list(event, "timeDeltas");
    struct chrome_event rest = *event;
    int rc = 0;

    if (!profile)
        return error_no_memory(err);
    profile->start_ns =
        known_or(fixed_of(chrome_argument(event, "startTime"), 3), profile->start_ns);
    for (; rc == 0 && rest.arguments.count > 0; rest.arguments.count--, rest.arguments.items++)
        if (strcmp(rest.texts + rest.arguments.items->key, CHROME_NODE_MARK) == 0)
            rc = add_node(&profile->v8, rest, err);
    for (const char *id; (id = chrome_list_next(&ids));)
        rc = rc < 0 ? rc : v8_add_sample(&profile->v8, fixed_of(id, 0), err);
    for (const char *delta; (delta = chrome_list_next(&deltas));)
        rc = rc < 0 ? rc : add_delta(profile, fixed_of(delta, 3), err);
    return rc;
}

/* The place of the frame, which may be described later. False if memory ran out. */
static bool find_frame(struct chrome_samples *samples, struct trace_id id, uint32_t *place)
{
    *place = NO_ID;
    if (!id.text && !known(id.number))
        return true;
    const uint64_t *index =
        map_ensure(&samples->frame_by_id, trace_id_key(0, id), samples->frames.count);

    if (index)
        *place = (uint32_t)*index;
    return index && (*index < samples->frames.count ||
                     ARRAY_PUSH(&samples->frames, (struct chrome_frame){NO_ID, NO_ID, NO_ID}));
}

int chrome_add_frame(struct chrome_samples *samples, struct trace_id id,
                     const struct chrome_event *frame, struct error *err)
{
    uint32_t place, parent;

    if (!find_frame(samples, id, &place) || !find_frame(samples, frame->frame, &parent))
        return error_no_memory(err);
    if (place != NO_ID && frame->name)
        samples->frames.items[place] =
            (struct chrome_frame){writer_frame(samples->out, frame->name, NULL), parent, NO_ID};
    return 0;
}

int chrome_add_samples(struct chrome_samples *samples, const struct chrome_event *event,
                       struct error *err)
{
    struct trace_cpu_sample sample = {
        {event->time_ns, 1, event->weight >= 0 ? event->weight : 1, NO_ID, .task = NO_ID}};
    struct chrome_list names = chrome_list(event, "stack");

    if (chrome_argument(event, "startTime") || chrome_argument(event, "samples") ||
        (event->name && strcmp(event->name, "ProfileChunk") == 0))
        return add_chunk(samples, event, err);
    for (const char *name; (name = chrome_list_next(&names));)
        sample.sample.stack =
            writer_stack(samples->out, sample.sample.stack, writer_frame(samples->out, name, NULL));
    if (!find_frame(samples, event->frame, &sample.frame))
        return error_no_memory(err);
    if (sample.frame == NO_ID && sample.sample.stack == NO_ID) {
        samples->unread_count++;
        return 0;
    }
    sample.sample.event = writer_event(samples->out, event->name ? event->name : "samples", NULL);
    sample.owner = trace_owner(samples->trace, false, event->pid);
    return ARRAY_PUSH(&samples->trace->cpu_samples, sample) ? 0 : error_no_memory(err);
}

/* Stopping at a frame that was visited also breaks a cycle of parents. */
static bool make_stack(struct chrome_samples *samples, uint32_t place, id_array *path)
{
    struct chrome_frame *frames = samples->frames.items;

    for (; place != NO_ID && !frames[place].is_visited; place = frames[place].parent) {
        frames[place].is_visited = true;
        if (!ARRAY_PUSH(path, place))
            return false;
    }
    for (uint32_t stack = place == NO_ID ? NO_ID : frames[place].stack; path->count > 0;) {
        struct chrome_frame *frame = &frames[path->items[--path->count]];

        if (frame->frame == NO_ID)
            frame->frame = writer_frame(samples->out, "[unknown]", NULL);
        frame->stack = stack = writer_stack(samples->out, stack, frame->frame);
    }
    return true;
}

static int write_profile(struct trace *trace, struct chrome_profile *profile, struct error *err)
{
    struct v8_span span = {profile->start_ns, UNKNOWN, trace_owner_name(trace, profile->owner)};

    if (profile->v8.deltas_ns.count > 0 &&
        !(ARRAY_PUSH(&trace->profile_times, known_sum(span.start_ns, profile->earliest_ns)) &&
          ARRAY_PUSH(&trace->profile_times, known_sum(span.start_ns, profile->latest_ns))))
        return error_no_memory(err);
    return v8_write_samples(&profile->v8, span, err);
}

int chrome_finish_samples(struct chrome_samples *samples, struct error *err)
{
    id_array path = {0};
    int rc = 0;

    ARRAY_EACH(pending, &samples->trace->cpu_samples) {
        if (!make_stack(samples, pending->frame, &path)) {
            rc = error_no_memory(err);
            break;
        }
        if (pending->frame != NO_ID)
            pending->sample.stack = samples->frames.items[pending->frame].stack;
    }
    ARRAY_FREE(&path);
    ARRAY_EACH(profile, &samples->profiles)
        rc = rc < 0 ? rc : write_profile(samples->trace, profile, err);
    if (samples->unread_count > 0)
        job_warn(samples->in->job,
                 "Left out %s of the CPU samples in %s: expected a stack in \"sf\" or \"stack\", "
                 "or a profile of V8.",
                 units_count(samples->unread_count).text, samples->in->name);
    return rc;
}

void chrome_samples_release(struct chrome_samples *samples)
{
    ARRAY_EACH(profile, &samples->profiles)
        v8_samples_release(&profile->v8);
    ARRAY_FREE(&samples->profiles);
    ARRAY_FREE(&samples->frames);
    map_free(&samples->profile_by_id);
    map_free(&samples->frame_by_id);
}
