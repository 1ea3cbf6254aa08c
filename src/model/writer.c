/* Puts what sources hand over into the one form that destinations may assume. */
#include "model/writer.h"

#include "base/buffer.h"

static int64_t bounded(int64_t time_ns)
{
    return known(time_ns) ? CLAMP(time_ns, -TIME_LIMIT_NS, TIME_LIMIT_NS) : UNKNOWN;
}

/* An amount cannot be negative: a source that says so does not know it. */
static int64_t amount(int64_t value)
{
    return value < 0 ? UNKNOWN : value;
}

static uint32_t checked(struct run_writer *writer, uint32_t id)
{
    if (id == NO_ID)
        writer->out_of_memory = true;
    return id;
}

uint32_t writer_add_track(struct run_writer *writer, const struct track *track)
{
    struct track copy = *track;

    copy.name = copy.name ? copy.name : "";
    return checked(writer, writer->ops->track(writer, &copy));
}

uint32_t writer_track(struct run_writer *writer, enum track_kind kind, uint32_t parent,
                      const char *name, int64_t number)
{
    return writer_add_track(writer, &(struct track){kind, parent, NO_ID, name, number});
}

static uint32_t put_task(struct run_writer *writer, uint32_t id, const struct task *task)
{
    struct task copy = *task;

    copy.name = copy.name ? copy.name : "";
    if (!copy.argv || copy.argv_size == 0) {
        copy.argv = NULL;
        copy.argv_size = 0;
    }
    copy.start_ns = bounded(copy.start_ns);
    copy.end_ns = bounded(copy.end_ns);
    copy.cpu_ns = amount(copy.cpu_ns);
    copy.pid = amount(copy.pid);
    copy.peak_rss_bytes = amount(copy.peak_rss_bytes);
    copy.read_bytes = amount(copy.read_bytes);
    copy.write_bytes = amount(copy.write_bytes);
    return checked(writer, writer->ops->task(writer, id, &copy));
}

uint32_t writer_add_task(struct run_writer *writer, const struct task *task)
{
    return put_task(writer, NO_ID, task);
}

void writer_update_task(struct run_writer *writer, uint32_t id, const struct task *task)
{
    if (id != NO_ID)
        put_task(writer, id, task);
}

uint32_t writer_add_series(struct run_writer *writer, const struct series *series)
{
    const struct metric_info *info = metric_info(series->metric);
    struct series copy = *series;

    if (copy.track == NO_ID)
        return NO_ID;
    if (copy.metric != METRIC_CUSTOM) {
        copy.unit = info->unit;
        copy.kind = info->kind;
    }
    if (copy.metric != METRIC_CUSTOM || !copy.name)
        copy.name = info->name;
    return checked(writer, writer->ops->series(writer, &copy));
}

uint32_t writer_series(struct run_writer *writer, uint32_t track, enum metric metric)
{
    return writer_add_series(writer, &(struct series){.track = track, .metric = metric});
}

void writer_sample(struct run_writer *writer, uint32_t series, int64_t time_ns, double value)
{
    if (series != NO_ID && known(time_ns))
        writer->ops->sample(writer, series,
                            (struct point){bounded(time_ns), isfinite(value) ? value : NAN});
}

void writer_packed_samples(struct run_writer *writer, uint32_t series,
                           const struct packed_points *points)
{
    struct packed_reader reader;

    if (series == NO_ID || points->count == 0)
        return;
    if (writer->ops->packed_samples) {
        writer->ops->packed_samples(writer, series, points);
        return;
    }
    packed_open(&reader, points->bytes, points->first_ns);
    while (reader.left > 0)
        writer->ops->sample(writer, series, packed_take(&reader));
}

/* The id kept for a pair of texts, which is NO_ID if it is new. NULL if memory ran out. */
static uint64_t *pair_slot(struct run_writer *writer, struct map *ids, const char *first,
                           const char *second)
{
    const char *pair[2] = {pool_add_text(&writer->names, first),
                           second ? pool_add_text(&writer->names, second) : NULL};
    const char *key = pool_add(&writer->names, pair, sizeof(pair));
    uint64_t *slot = NULL;

    if (key && pair[0] && (pair[1] || !second))
        slot = map_ensure(ids, map_pointer_key(key), NO_ID);
    if (!slot)
        writer->out_of_memory = true;
    return slot;
}

uint32_t writer_frame(struct run_writer *writer, const char *function, const char *module)
{
    struct frame frame = {function ? function : "", module};
    uint64_t *id = pair_slot(writer, &writer->frame_ids, frame.function, module);

    if (id && *id == NO_ID)
        *id = writer->ops->frame(writer, &frame);
    return checked(writer, id ? (uint32_t)*id : NO_ID);
}

uint32_t writer_stack(struct run_writer *writer, uint32_t caller, uint32_t frame)
{
    if (frame == NO_ID)
        return NO_ID;
    uint64_t *id = map_ensure(&writer->stack_ids, map_pair_key(caller, frame), NO_ID);
    if (id && *id == NO_ID)
        *id = writer->ops->stack(writer, &(struct stack){caller, frame});
    return checked(writer, id ? (uint32_t)*id : NO_ID);
}

uint32_t writer_event(struct run_writer *writer, const char *name, const char *unit)
{
    struct profile_event event = {name ? name : "", unit};
    uint64_t *id = pair_slot(writer, &writer->event_ids, event.name, unit);

    if (id && *id == NO_ID)
        *id = writer->ops->event(writer, &event);
    return checked(writer, id ? (uint32_t)*id : NO_ID);
}

void writer_stack_sample(struct run_writer *writer, const struct stack_sample *sample)
{
    struct stack_sample copy = *sample;

    copy.time_ns = bounded(copy.time_ns);
    copy.count = MAX(copy.count, 0);
    copy.weight = MAX(copy.weight, 0);
    if (copy.stack != NO_ID && copy.event != NO_ID)
        writer->ops->stack_sample(writer, &copy);
}

uint32_t writer_python_line(struct run_writer *writer, const struct python_line *line)
{
    struct pool *names = &writer->python_names;
    struct python_line copy = {pool_add_text(names, line->file ? line->file : ""),
                               pool_add_text(names, line->function ? line->function : ""),
                               line->source ? pool_add_text(names, line->source) : NULL,
                               MAX(line->number, 0),
                               MAX(line->first_number, 0),
                               line->flags};
    uint64_t fields[] = {
        map_pointer_key(copy.file), map_pointer_key(copy.function), map_pointer_key(copy.source),
        map_pair_key((uint32_t)copy.number, (uint32_t)copy.first_number), copy.flags};
    const char *key = copy.file && copy.function ? pool_add(names, fields, sizeof(fields)) : NULL;
    uint64_t *id = key ? map_ensure(&writer->python_line_ids, map_pointer_key(key), NO_ID) : NULL;

    if (id && *id == NO_ID)
        *id = writer->ops->python_line(writer, &copy);
    return checked(writer, id ? (uint32_t)*id : NO_ID);
}

uint32_t writer_python_stack(struct run_writer *writer, uint32_t caller, uint32_t line)
{
    if (line == NO_ID)
        return NO_ID;
    uint64_t *id = map_ensure(&writer->python_stack_ids, map_pair_key(caller, line), NO_ID);
    if (id && *id == NO_ID)
        *id = writer->ops->python_stack(writer, &(struct stack){caller, line});
    return checked(writer, id ? (uint32_t)*id : NO_ID);
}

void writer_python_sample(struct run_writer *writer, const struct python_sample *sample)
{
    const int64_t most_bytes = INT64_C(1) << 50;
    struct python_sample copy = *sample;

    copy.start_ns = bounded(copy.start_ns);
    copy.end_ns = MAX(copy.start_ns, bounded(copy.end_ns));
    copy.cpu_ns = bounded(amount(copy.cpu_ns));
    copy.memory_bytes = CLAMP(known_or(copy.memory_bytes, 0), -most_bytes, most_bytes);
    copy.wait = copy.wait < WAIT_KIND_COUNT ? copy.wait : WAIT_OTHER;
    if (known(copy.start_ns) && copy.task != NO_ID && copy.stack != NO_ID)
        writer->ops->python_sample(writer, &copy);
}

void writer_wait(struct run_writer *writer, const struct thread_wait *wait)
{
    struct thread_wait copy = *wait;

    copy.start_ns = bounded(copy.start_ns);
    copy.end_ns = MAX(copy.start_ns, bounded(copy.end_ns));
    copy.timeout_ns = bounded(amount(copy.timeout_ns));
    copy.wakeups = amount(copy.wakeups);
    copy.kind = copy.kind < WAIT_KIND_COUNT ? copy.kind : WAIT_OTHER;
    if (known(copy.start_ns) && copy.task != NO_ID)
        writer->ops->wait(writer, &copy);
}

void writer_edge(struct run_writer *writer, struct edge edge)
{
    if (edge.before != NO_ID && edge.after != NO_ID && edge.before != edge.after)
        writer->ops->edge(writer, edge);
}

void writer_mark(struct run_writer *writer, const struct mark *mark)
{
    struct mark copy = *mark;

    copy.time_ns = bounded(copy.time_ns);
    copy.name = copy.name ? copy.name : "";
    if (known(copy.time_ns))
        writer->ops->mark(writer, &copy);
}

void writer_gap(struct run_writer *writer, const struct gap *gap)
{
    struct gap copy = *gap;

    copy.start_ns = bounded(copy.start_ns);
    copy.end_ns = MAX(copy.start_ns, bounded(copy.end_ns));
    copy.lost_count = amount(copy.lost_count);
    copy.reason = copy.reason ? copy.reason : "";
    if (known(copy.start_ns))
        writer->ops->gap(writer, &copy);
}

static char *format_text(struct run_writer *writer, const char *format, va_list args)
    PRINTF_LIKE(2, 0);

static char *format_text(struct run_writer *writer, const char *format, va_list args)
{
    struct buffer buffer = {0};

    buffer_vprintf(&buffer, format, args);
    char *text = buffer_take(&buffer);
    if (!text)
        writer->out_of_memory = true;
    return text;
}

void writer_fact(struct run_writer *writer, uint32_t track, const char *key, const char *format,
                 ...)
{
    va_list args;

    va_start(args, format);
    char *value = format_text(writer, format, args);
    va_end(args);
    if (value)
        writer->ops->fact(writer, &(struct fact){track, key, value});
    free(value);
}

void writer_warn(struct run_writer *writer, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *sentence = format_text(writer, format, args);
    va_end(args);
    if (sentence)
        writer->ops->warning(writer, sentence);
    free(sentence);
}

void writer_outcome(struct run_writer *writer, const struct outcome *outcome)
{
    struct outcome copy = *outcome;

    copy.start_ns = bounded(copy.start_ns);
    copy.end_ns = bounded(copy.end_ns);
    copy.wall_clock_ns = known(copy.wall_clock_ns)
                             ? CLAMP(copy.wall_clock_ns, -2 * TIME_LIMIT_NS, 2 * TIME_LIMIT_NS)
                             : UNKNOWN;
    copy.peak_memory_time_ns = bounded(copy.peak_memory_time_ns);
    copy.cpu_ns = amount(copy.cpu_ns);
    copy.read_bytes = amount(copy.read_bytes);
    copy.write_bytes = amount(copy.write_bytes);
    copy.peak_memory_bytes = amount(copy.peak_memory_bytes);
    copy.peak_memory_min_bytes = amount(copy.peak_memory_min_bytes);
    copy.peak_memory_max_bytes = amount(copy.peak_memory_max_bytes);
    copy.recorder_cpu_ns = amount(copy.recorder_cpu_ns);
    writer->ops->outcome(writer, &copy);
}

int writer_status(const struct run_writer *writer, struct error *err)
{
    return writer->out_of_memory ? error_no_memory(err) : 0;
}

void writer_release(struct run_writer *writer)
{
    pool_free(&writer->names);
    map_free(&writer->frame_ids);
    map_free(&writer->stack_ids);
    map_free(&writer->event_ids);
    pool_free(&writer->python_names);
    map_free(&writer->python_line_ids);
    map_free(&writer->python_stack_ids);
}
