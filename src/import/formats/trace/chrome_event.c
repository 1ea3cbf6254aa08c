/* What the events of Chrome's format mean, and what PyTorch, clang and Bazel mean by theirs. */
#include "import/formats/trace/chrome_event.h"

#include <string.h>

#include "base/parse.h"
#include "base/text.h"

#define MOST_MEMORY_BYTES 0x1p50

struct category {
    const char *name;
    enum task_kind kind;
    bool on_gpu, not_work;
};

static const struct category *find_category(const char *name)
{
    static const struct category plain = {NULL, TASK_SPAN};
    static const struct category special[] = {
        {"kernel", TASK_GPU_KERNEL, true},    {"Kernel", TASK_GPU_KERNEL, true},
        {"gpu_memcpy", TASK_GPU_COPY, true},  {"gpu_memset", TASK_GPU_COPY, true},
        {"Memcpy", TASK_GPU_COPY, true},      {"Memset", TASK_GPU_COPY, true},
        {"cuda_sync", TASK_SPAN, true, true}, {"gpu_user_annotation", TASK_SPAN, true, true},
        {"Trace", TASK_SPAN, false, true},    {"critical path component", TASK_SPAN, false, true},
    };

    for (size_t i = 0; name && i < COUNT_OF(special); i++)
        if (name[0] == special[i].name[0] && strcmp(name, special[i].name) == 0)
            return &special[i];
    return &plain;
}

static const struct chrome_argument *find_argument(const struct chrome_event *event,
                                                   const char *key)
{
    ARRAY_EACH(argument, &event->arguments)
        if (event->texts[argument->key] == *key && strcmp(event->texts + argument->key, key) == 0)
            return argument;
    return NULL;
}

const char *chrome_argument(const struct chrome_event *event, const char *key)
{
    const struct chrome_argument *argument = find_argument(event, key);

    return argument && argument->value_size ? event->texts + argument->value : NULL;
}

int64_t chrome_integer(const struct chrome_event *event, const char *key)
{
    const char *text = chrome_argument(event, key);
    int64_t value = UNKNOWN;

    if (text)
        parse_int(text, &value);
    return value;
}

struct chrome_list chrome_list(const struct chrome_event *event, const char *key)
{
    const struct chrome_argument *argument = find_argument(event, key);
    const char *first = argument ? event->texts + argument->value : NULL;

    return (struct chrome_list){first, first ? first + argument->value_size : NULL};
}

const char *chrome_list_next(struct chrome_list *list)
{
    const char *item = list->next;

    if (item == list->end)
        return NULL;
    list->next += strlen(item) + 1;
    return item;
}

static double number_of(const char *text)
{
    double value = NAN;

    if (text)
        parse_double(text, &value);
    return value;
}

static const char *text_argument(struct trace *trace, const struct chrome_event *event,
                                 const char *key)
{
    const char *text = chrome_argument(event, key);

    return text ? trace_text(trace, text, strlen(text)) : NULL;
}

static bool is(const char *text, const char *wanted)
{
    return text && strcmp(text, wanted) == 0;
}

bool chrome_span_uses(struct json_text key)
{
    return json_is(key, "device") || json_is(key, "stream") || json_is(key, "detail") ||
           json_is(key, "target") || json_is(key, "avg ms") || json_is(key, "correlation");
}

static uint32_t stream_of(struct trace *trace, const struct chrome_event *event)
{
    int64_t device = known_or(chrome_integer(event, "device"), known_or(event->pid.number, 0));
    int64_t stream = chrome_integer(event, "stream");

    return trace_lane(trace, trace_owner(trace, true, trace_number(device)),
                      known(stream) ? trace_number(stream) : event->tid);
}

static struct trace_span span_of(struct trace *trace, const struct chrome_event *event)
{
    const char *detail = text_argument(trace, event, "detail");

    return (struct trace_span){.start_ns = event->time_ns,
                               .end_ns = UNKNOWN,
                               .name = event->name ? event->name : "",
                               .category = event->category,
                               .group = detail ? detail : text_argument(trace, event, "target"),
                               .kind = TASK_SPAN,
                               .is_end = event->phase == 'E' || event->phase == 'e' ||
                                         event->phase == 'F'};
}

/* A task that `export` wrote. */
static void add_stated_task(struct trace *trace, const struct chrome_event *event,
                            const struct trace_span *span)
{
    static const char *const kinds[TASK_KIND_COUNT] = {"process", "build_step", "span",
                                                       "gpu_kernel", "gpu_copy"};
    struct trace_stated_task stated = {chrome_integer(event, "runchart_id"),
                                       chrome_integer(event, "runchart_parent"), NO_ID,
                                       task_blank(TASK_SPAN)};
    const struct chrome_argument *argv = find_argument(event, "argv");
    struct task *task = &stated.task;

    for (int kind = 0; kind < TASK_KIND_COUNT; kind++)
        if (is(chrome_argument(event, "kind"), kinds[kind]))
            task->kind = (uint8_t)kind;
    if (task->kind == TASK_SPAN)
        stated.lane = trace_thread(trace, event->pid, event->tid);
    if (task->kind == TASK_GPU_KERNEL || task->kind == TASK_GPU_COPY)
        stated.lane = stream_of(trace, event);
    if (argv && argv->value_size > 0) {
        task->argv = trace_text(trace, event->texts + argv->value, argv->value_size);
        task->argv_size = trace->failed ? 0 : (uint32_t)argv->value_size;
    }
    task->name = span->name;
    task->category = span->category;
    task->group = text_argument(trace, event, "group");
    task->start_ns = span->start_ns;
    task->end_ns = known_or(span->end_ns, span->start_ns);
    task->pid = chrome_integer(event, "pid");
    task->cpu_ns = chrome_integer(event, "cpu_ns");
    task->peak_rss_bytes = chrome_integer(event, "peak_rss_bytes");
    task->read_bytes = chrome_integer(event, "read_bytes");
    task->write_bytes = chrome_integer(event, "write_bytes");
    task->exit_code = (int16_t)CLAMP(chrome_integer(event, "exit_code"), -1, INT16_MAX);
    task->signal = (uint8_t)CLAMP(chrome_integer(event, "signal"), 0, UINT8_MAX);
    task->flags = (uint16_t)known_or(chrome_integer(event, "flags"), TASK_FINISHED);
    trace->failed |= !ARRAY_PUSH(&trace->stated_tasks, stated);
}

/* clang names a trace after its output, and says the source only as it ends with the module. */
static void name_compile(struct trace *trace, struct trace_span *span)
{
    if (*span->name == 'O' && is(span->name, "OptModule") && span->group)
        trace->module_name = span->group;
    if (*span->name != 'E' || !is(span->name, "ExecuteCompiler") || span->group)
        return;
    size_t length = strlen(trace->name) - (text_ends_with(trace->name, ".json") ? 5 : 0);

    span->group = trace->module_name ? trace->module_name : trace_text(trace, trace->name, length);
}

/* clang writes an included file as a begin and then at once its end, though it nests like the rest.
 */
static void add_included_file(struct trace *trace, uint32_t index, const struct trace_span *half)
{
    struct trace_lane *lane = index == NO_ID ? NULL : &trace->lanes.items[index];
    struct trace_span *last =
        lane && lane->halves.count > 0 ? &lane->halves.items[lane->halves.count - 1] : NULL;

    if (!half->is_end || !last || last->is_end || !is(last->category, half->category) ||
        last->start_ns > half->start_ns) {
        trace_add_half(trace, index, half);
        return;
    }
    last->end_ns = half->start_ns;
    trace_add_span(trace, index, last);
    lane->halves.count--;
}

/* An id holds across processes, unless it is said to be local. */
static uint64_t async_key(const struct chrome_event *event)
{
    uint64_t scope = event->id_is_local ? trace_id_key(1, event->pid) : 0;

    return trace_id_key(trace_id_key(scope, (struct trace_id){0, event->scope}), event->id);
}

static void add_complete(struct trace *trace, const struct chrome_event *event)
{
    const struct category *category = find_category(event->category);
    struct trace_span span = span_of(trace, event);
    int64_t duration_ns = known_or(event->duration_ns, event->thread_duration_ns);

    /* A span that was still open when the trace was saved has no duration, or -1. */
    if (known(duration_ns) && duration_ns != -NS_PER_US)
        span.end_ns = CLAMP(span.start_ns + duration_ns, -TIME_LIMIT_NS, TIME_LIMIT_NS);
    if (known(chrome_integer(event, "runchart_id"))) {
        add_stated_task(trace, event, &span);
        return;
    }
    /* clang adds a total for each kind of span, as if it ran at time 0 on a thread of its own. */
    if (chrome_argument(event, "avg ms") && text_starts_with(span.name, "Total "))
        return;
    /* Other programs also have a category "kernel", but name no device or stream. */
    bool on_gpu =
        category->on_gpu && (category->not_work || chrome_argument(event, "device") ||
                             chrome_argument(event, "stream") ||
                             (event->tid.text && text_starts_with(event->tid.text, "stream")));
    int64_t correlation = chrome_integer(event, "correlation");

    span.launch = known(correlation) ? (uint32_t)correlation + 1 : 0;
    span.kind = on_gpu ? category->kind : TASK_SPAN;
    name_compile(trace, &span);
    span.not_work = category->not_work;
    trace_add_span(trace,
                   on_gpu ? stream_of(trace, event) : trace_thread(trace, event->pid, event->tid),
                   &span);
}

/* As runchart's own export has it. */
static void add_phase(struct trace *trace, const struct chrome_event *event,
                      const struct trace_span *half)
{
    const char *thread = chrome_argument(event, "thread");
    int64_t outer = chrome_integer(event, "parent_id");

    trace_add_mark(trace, half->is_end ? MARK_PHASE_END : MARK_PHASE, event->time_ns, half->name);
    if (trace->failed)
        return;
    struct mark *mark = &trace->marks.items[trace->marks.count - 1];
    mark->thread = thread ? trace_text(trace, thread, strlen(thread)) : NULL;
    mark->sequence = (uint64_t)known_or(event->id.number, 0);
    mark->outer_sequence = (uint64_t)known_or(outer, 0);
    mark->is_nested = known(outer);
}

static void add_half(struct trace *trace, const struct chrome_event *event, bool is_async)
{
    if (is(event->category, "runchart.wait") || is(event->category, "runchart.path"))
        return; /* part of a task, not another one */
    struct trace_span half = span_of(trace, event);

    if (is(event->category, "runchart.phase"))
        add_phase(trace, event, &half);
    else if (!is_async)
        trace_add_half(trace, trace_thread(trace, event->pid, event->tid), &half);
    else if (is(event->category, "Source") && event->id.number == 0)
        add_included_file(trace, trace_thread(trace, event->pid, event->tid), &half);
    else
        trace_add_async_half(trace, event->pid, async_key(event), half);
}

/* PyTorch notes each allocation, with the allocator's totals after it. */
static void add_allocation(struct trace *trace, const struct chrome_event *event)
{
    enum {
        DEVICE_TYPE_CPU = 0
    };
    struct point allocated = {event->time_ns, number_of(chrome_argument(event, "Total Allocated"))};
    struct point reserved = {event->time_ns, number_of(chrome_argument(event, "Total Reserved"))};

    if (isnan(allocated.value))
        return;
    if (fmin(allocated.value, reserved.value) < 0 ||
        fmax(allocated.value, reserved.value) > MOST_MEMORY_BYTES) {
        trace->impossible_count++;
        return;
    }
    if (chrome_integer(event, "Device Type") == DEVICE_TYPE_CPU) {
        struct series about = {
            .metric = METRIC_CUSTOM, .name = "Tensors on the CPU", .unit = UNIT_BYTES};
        trace_add_sample(trace, trace_owner(trace, false, event->pid), &about, allocated);
        return;
    }
    uint32_t gpu =
        trace_owner(trace, true, trace_number(MAX(chrome_integer(event, "Device Id"), 0)));
    trace_add_sample(trace, gpu, &(struct series){.metric = METRIC_GPU_ALLOCATED}, allocated);
    trace_add_sample(trace, gpu, &(struct series){.metric = METRIC_GPU_RESERVED}, reserved);
}

static void add_instant(struct trace *trace, const struct chrome_event *event)
{
    if (is(event->name, "[memory]"))
        add_allocation(trace, event);
    else
        trace_add_mark(trace, is(event->category, "build phase marker") ? MARK_PHASE : MARK_INSTANT,
                       event->time_ns, event->name);
}

static void add_counter(struct trace *trace, const struct chrome_event *event)
{
    struct trace_reading reading = {.pid = event->pid,
                                    .tid = event->tid,
                                    .id = event->id,
                                    .category = event->category,
                                    .name = event->name ? event->name : "",
                                    .is_only_key = event->arguments.count == 1,
                                    .time_ns = event->time_ns};

    trace_add_gpu_event(trace, &reading, number_of(chrome_argument(event, "utilization")));
    ARRAY_EACH(argument, &event->arguments) {
        const char *text = argument->value_size ? event->texts + argument->value : NULL;

        reading.key = event->texts + argument->key;
        reading.value = number_of(text);
        if (!isnan(reading.value) || is(text, "null"))
            trace_add_reading(trace, &reading);
    }
}

static void add_metadata(struct trace *trace, const struct chrome_event *event)
{
    if (is(event->name, "process_name"))
        trace_name_process(trace, event->pid, text_argument(trace, event, "name"));
    else if (is(event->name, "thread_name"))
        trace_name_thread(trace, event->pid, event->tid, text_argument(trace, event, "name"));
}

bool chrome_add_event(struct trace *trace, const struct chrome_event *event)
{
    if (!event->phase || (!known(event->time_ns) && strchr("XBEbeSFiIRC", event->phase)))
        return false;
    switch (event->phase) {
    case 'X':
        add_complete(trace, event);
        break;
    case 'B':
    case 'E':
        add_half(trace, event, false);
        break;
    case 'b':
    case 'e':
    case 'S':
    case 'F':
        add_half(trace, event, true);
        break;
    case 'i':
    case 'I':
    case 'R':
        add_instant(trace, event);
        break;
    case 'C':
        add_counter(trace, event);
        break;
    case 'M':
        add_metadata(trace, event);
        break;
    default: /* flows and objects take no time */
        break;
    }
    return true;
}
