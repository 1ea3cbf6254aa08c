/* Kernels, copies, CUDA calls and NVTX ranges. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "import/formats/nsight/export.h"

/* Every table of GPU work is read with these columns first. */
enum {
    START,
    END,
    DEVICE,
    STREAM,
    PROCESS,
    CORRELATION,
    DETAILS,
};

#define WORK_COLUMNS "start", "end", "deviceId", "streamId", "globalPid", "correlationId"

/* False if it has no time. Any other fault in its times is the trace's to find. */
static bool begin_span(struct nsight *nsight, const struct database_row *row,
                       struct trace_span *span)
{
    int64_t end_ns = row->numbers[END];

    span->start_ns = row->numbers[START];
    span->end_ns = known(end_ns) ? CLAMP(end_ns, -TIME_LIMIT_NS, TIME_LIMIT_NS) : UNKNOWN;
    ++*(nsight_is_time(span->start_ns) ? &nsight->event_count : &nsight->skipped_count);
    return nsight_is_time(span->start_ns);
}

static uint64_t process_key(int64_t global_id, int64_t number)
{
    return map_pair_key((uint32_t)nsight_pid(global_id).number, (uint32_t)number);
}

static int64_t gpu_of(const struct nsight *nsight, const struct database_row *row)
{
    int64_t device = known_or(row->numbers[DEVICE], 0);

    return nsight->numbers_differ
               ? (int64_t)map_get(&nsight->card_by_device,
                                  process_key(row->numbers[PROCESS], device), (uint64_t)device)
               : device;
}

/* Each process numbers its own streams. */
static uint32_t stream_of(struct nsight *nsight, const struct database_row *row)
{
    struct trace *trace = &nsight->trace;
    uint32_t gpu = trace_owner(trace, true, trace_number(gpu_of(nsight, row)));

    return trace_lane_of(trace, gpu, (uint64_t)row->numbers[PROCESS],
                         trace_number(row->numbers[STREAM]));
}

static void add_work(struct nsight *nsight, const struct database_row *row, struct trace_span span)
{
    struct trace *trace = &nsight->trace;
    uint64_t gpu = (uint64_t)gpu_of(nsight, row);

    if (!begin_span(nsight, row, &span))
        return;
    if (span.kind == TASK_GPU_KERNEL) {
        trace->failed |= !map_put(&nsight->has_kernels, gpu, true);
    } else if (!map_find(&nsight->has_kernels, gpu)) {
        /* Only a GPU with kernels is listed. */
        span.kind = TASK_SPAN;
        trace_add_span(trace,
                       trace_thread(trace, nsight_pid(row->numbers[PROCESS]),
                                    (struct trace_id){UNKNOWN, "copies"}),
                       &span);
        return;
    }
    if (known(row->numbers[CORRELATION])) {
        const uint64_t *launch = map_ensure(
            &nsight->launches, process_key(row->numbers[PROCESS], row->numbers[CORRELATION]),
            nsight->launches.count + 1);

        trace->failed |= !launch;
        span.launch = launch ? (uint32_t)*launch : 0;
    }
    trace_add_span(trace, stream_of(nsight, row), &span);
}

static void add_kernel(void *context, const struct database_row *row)
{
    const char *name = nsight_string(context, row->numbers[DETAILS]);

    name = name ? name : nsight_string(context, row->numbers[DETAILS + 1]);
    add_work(context, row,
             (struct trace_span){
                 .name = name ? name : "[unknown]", .category = "kernel", .kind = TASK_GPU_KERNEL});
}

/* By default a whole graph is timed, and not its kernels. */
static void add_graph(void *context, const struct database_row *row)
{
    struct nsight *nsight = context;
    char name[48];
    int size =
        snprintf(name, sizeof(name), "CUDA graph %" PRId64, known_or(row->numbers[DETAILS], 0));

    nsight->graph_count++;
    add_work(nsight, row,
             (struct trace_span){.name = trace_text(&nsight->trace, name, (size_t)size),
                                 .category = "kernel",
                                 .kind = TASK_GPU_KERNEL});
}

#define NAME_OF(names, number) \
    ((number) >= 0 && (uint64_t)(number) < COUNT_OF(names) ? (names)[number] : "Unknown")

/* Named as PyTorch names them. */
static void add_copy(void *context, const struct database_row *row)
{
    static const char *const ways[] = {"Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD",
                                       "DtoA",    "DtoD", "HtoH", "PtoP", "HtoD", "DtoH", "DtoD"};
    static const char *const memories[] = {"Pageable", "Pinned",        "Device",        "Array",
                                           "Managed",  "Device Static", "Managed Static"};
    struct nsight *nsight = context;
    const int64_t *details = &row->numbers[DETAILS];
    char name[64];
    int size = snprintf(name, sizeof(name), "Memcpy %s (%s -> %s)", NAME_OF(ways, details[0]),
                        NAME_OF(memories, details[1]), NAME_OF(memories, details[2]));

    add_work(nsight, row,
             (struct trace_span){.name = trace_text(&nsight->trace, name, (size_t)size),
                                 .category = "gpu_memcpy",
                                 .kind = TASK_GPU_COPY});
}

static void add_fill(void *context, const struct database_row *row)
{
    add_work(
        context, row,
        (struct trace_span){.name = "Memset", .category = "gpu_memset", .kind = TASK_GPU_COPY});
}

/* The tables of the CPU's side. */
enum {
    THREAD = END + 1,
    NAME_ID,
    CALL_CORRELATION,
    RANGE_TYPE = CALL_CORRELATION,
    RANGE_TEXT,
};

static uint32_t thread_of(struct nsight *nsight, const struct database_row *row)
{
    return trace_thread(&nsight->trace, nsight_pid(row->numbers[THREAD]),
                        nsight_tid(row->numbers[THREAD]));
}

/* A call's name ends in the version of CUDA that it came with, as in "cudaMalloc_v3020". */
static void add_call(void *context, const struct database_row *row)
{
    struct nsight *nsight = context;
    const char *name = nsight_string(nsight, row->numbers[NAME_ID]);
    struct trace_span span = {.name = "[unknown]", .category = "cuda_runtime", .kind = TASK_SPAN};
    const char *version = name ? strstr(name, "_v") : NULL;

    if (name)
        span.name = version ? trace_text(&nsight->trace, name, (size_t)(version - name)) : name;
    if (known(row->numbers[CALL_CORRELATION]))
        span.launch =
            (uint32_t)map_get(&nsight->launches,
                              process_key(row->numbers[THREAD], row->numbers[CALL_CORRELATION]), 0);
    if (begin_span(nsight, row, &span))
        trace_add_span(&nsight->trace, thread_of(nsight, row), &span);
}

/* PyTorch numbers each of its ranges, which would leave no two alike. */
static size_t length_without_numbers(const char *name)
{
    static const char *const additions[] = {", seq = ", ", op_id = ", ", sizes = "};
    size_t length = strlen(name);

    for (size_t i = 0; i < COUNT_OF(additions); i++) {
        const char *addition = strstr(name, additions[i]);

        length = addition ? MIN(length, (size_t)(addition - name)) : length;
    }
    return length;
}

static void add_range(void *context, const struct database_row *row)
{
    enum {
        MARK = 34,
        NESTED = 59,
        FREE = 60, /* it may end on another thread, and overlap others */
    };
    struct nsight *nsight = context;
    struct trace *trace = &nsight->trace;
    const char *name = row->texts[RANGE_TEXT] ? row->texts[RANGE_TEXT]
                                              : nsight_string(nsight, row->numbers[NAME_ID]);
    int64_t type = known_or(row->numbers[RANGE_TYPE], NESTED);
    struct trace_span span = {.category = "nvtx", .kind = TASK_SPAN};

    if ((type != MARK && type != NESTED && type != FREE) || !begin_span(nsight, row, &span))
        return;
    span.name = name ? trace_text(trace, name, length_without_numbers(name)) : "";
    if (type == MARK)
        trace_add_mark(trace, MARK_INSTANT, span.start_ns, span.name);
    else if (type == NESTED)
        trace_add_span(trace, thread_of(nsight, row), &span);
    else
        trace_add_span(trace,
                       trace_thread(trace, nsight_pid(row->numbers[THREAD]),
                                    (struct trace_id){UNKNOWN, "asynchronous"}),
                       &span);
}

const struct database_scan nsight_event_scans[] = {
    {"CUPTI_ACTIVITY_KIND_KERNEL", add_kernel, 2, {WORK_COLUMNS, "demangledName", "shortName"}},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", add_graph, 2, {WORK_COLUMNS, "graphId"}},
    {"CUPTI_ACTIVITY_KIND_MEMCPY", add_copy, 2, {WORK_COLUMNS, "copyKind", "srcKind", "dstKind"}},
    {"CUPTI_ACTIVITY_KIND_MEMSET", add_fill, 2, {WORK_COLUMNS}},
    {"NVTX_EVENTS", add_range, 2, {"start", "end", "globalTid", "textId", "eventType", "text"}},
    {"CUPTI_ACTIVITY_KIND_RUNTIME",
     add_call,
     2,
     {"start", "end", "globalTid", "nameId", "correlationId"}},
    {0},
};
