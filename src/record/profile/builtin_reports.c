/* The layout of the records that the builtin profiler asks the kernel for, and their decoding. */
#include <string.h>

#include "base/unknown.h"
#include "record/profile/builtin_events.h"

/* The registers that are sampled, and for each in the kernel's order its number in DWARF. */
#if defined(__x86_64__)
#define REGISTER_MASK 0xff01ff
#define PC_INDEX 8
static const uint8_t dwarf_numbers[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};
#define DWARF_NUMBER(index) dwarf_numbers[index]
#elif defined(__aarch64__)
#define REGISTER_MASK 0x1ffffffff
#define PC_INDEX 32
#define DWARF_NUMBER(index) (index)
#else
#define REGISTER_MASK 0
#define PC_INDEX 0
#define DWARF_NUMBER(index) (index)
#endif

struct sample_start {
    struct perf_event_header header;
    uint64_t ip;
    uint32_t pid, tid;
    uint64_t time, stream_id, period;
    uint64_t call_count;
    uint64_t rest[]; /* the calls; the ABI and registers; the stack's size, bytes and used size */
};

struct mapping_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

struct name_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    char name[];
};

struct task_record {
    struct perf_event_header header;
    uint32_t pid, parent, tid, parent_tid;
};

/* What ends each of those three. */
struct record_end {
    uint32_t pid, tid;
    uint64_t time, stream_id;
};

void events_describe_samples(struct perf_event_attr *attr, const struct events *events)
{
    attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                        PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
    attr->exclude_callchain_user = 1;
    attr->exclude_callchain_kernel = !events->sees_kernel;
    attr->sample_id_all = attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
    if (REGISTER_MASK != 0) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = REGISTER_MASK;
        attr->sample_stack_user = (uint32_t)events->stack_bytes;
    }
}

/* A report with a copy of the record's first bytes in its `data`. NULL if memory ran out. */
static struct report *add_report(struct events *events, enum report_kind kind, const void *record,
                                 size_t size)
{
    struct report *report = malloc(sizeof(*report) + size);

    if (!report || !ARRAY_PUSH(events->taken, report)) {
        free(report);
        events->lost_count++;
        return NULL;
    }
    *report = (struct report){.kind = kind, .size = sizeof(*report) + size};
    memcpy(report->data, record, size);
    return report;
}

/* Keeps samples of a finer period at random: every eighth would favour one part of equal threads.
 */
static bool keeps(struct events *events, const struct sample_start *sample)
{
    /* An event whose period was changed goes on reporting the old one. */
    int64_t period_ns = map_find(&events->own_ids, sample->stream_id) ? events->offered_period_ns
                                                                      : (int64_t)sample->period;

    events->shortest_period_ns = MIN(events->shortest_period_ns, period_ns);
    return sample->pid != 0 &&
           (int64_t)(hash_number(++events->random) % (uint64_t)events->period_ns) < period_ns;
}

static void take_sample(struct events *events, const struct sample_start *sample)
{
    const size_t register_count = (size_t)__builtin_popcountll(REGISTER_MASK);
    const uint64_t *abi = sample->rest + sample->call_count;
    bool has_user = register_count > 0 && *abi != PERF_SAMPLE_REGS_ABI_NONE;
    const uint64_t *registers = abi + 1, *stack_size = registers + register_count;
    /* The record has room for a whole copy however little of it was used. */
    size_t used = has_user && *stack_size ? stack_size[1 + *stack_size / sizeof(uint64_t)] : 0;
    size_t stack_at =
        (size_t)((const char *)(has_user ? stack_size + 1 : abi) - (const char *)sample);
    struct report *report = add_report(events, REPORT_SAMPLE, sample, stack_at + used);

    if (!report)
        return;
    report->time_ns = (int64_t)sample->time;
    report->pid = (pid_t)sample->pid;
    report->tid = (pid_t)sample->tid;
    report->kernel_calls = report->data + offsetof(struct sample_start, rest) / sizeof(uint64_t);
    report->kernel_call_count = sample->call_count;
    if (has_user)
        report->thread.pc = registers[PC_INDEX];
    else if ((sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
        report->thread.pc = sample->ip;
    report->has_registers = has_user && *abi == PERF_SAMPLE_REGS_ABI_64;
    for (size_t i = 0; report->has_registers && i < MIN(register_count, UNWIND_REGISTERS); i++)
        report->thread.registers[DWARF_NUMBER(i)] = registers[i];
    report->thread.stack = (const char *)report->data + stack_at;
    report->thread.stack_size = used;
    report->fills_copy = has_user && used == *stack_size;
}

static void take_change(struct events *events, enum report_kind kind,
                        const struct perf_event_header *header)
{
    const struct record_end *end = (const void *)((const char *)header + header->size);
    struct report *report = add_report(events, kind, header, header->size);

    if (!report)
        return;
    const struct mapping_record *mapping = (const void *)report->data;
    const struct name_record *name = (const void *)report->data;
    const struct task_record *task = (const void *)report->data;

    report->time_ns = (int64_t)end[-1].time;
    report->pid = (pid_t)name->pid;
    report->tid = (pid_t)name->tid;
    if (kind == REPORT_MAPPED) {
        report->mapping = (struct mapping){mapping->start,  mapping->start + mapping->size,
                                           mapping->offset, mapping->path,
                                           mapping->inode,  UNKNOWN};
    } else if (kind == REPORT_EXECUTED) {
        report->name = name->name;
    } else {
        report->tid = (pid_t)task->tid;
        report->parent = (pid_t)task->parent;
    }
}

void events_take_record(const struct perf_event_header *record, void *context)
{
    struct events *events = context;
    const struct task_record *task = (const void *)record;

    events->window_exits += record->type == PERF_RECORD_EXIT;
    if (record->type == PERF_RECORD_SAMPLE && keeps(events, (const void *)record))
        take_sample(events, (const void *)record);
    else if (record->type == PERF_RECORD_MMAP2)
        take_change(events, REPORT_MAPPED, record);
    else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
        take_change(events, REPORT_EXECUTED, record);
    else if (record->type == PERF_RECORD_FORK && task->pid == task->tid)
        take_change(events, REPORT_FORKED, record);
    else if (record->type == PERF_RECORD_EXIT && task->pid == task->tid)
        take_change(events, REPORT_EXITED, record);
    else if (record->type == PERF_RECORD_LOST)
        events->lost_count += ((const int64_t *)(record + 1))[1];
}
