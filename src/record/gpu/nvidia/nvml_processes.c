#include "record/gpu/nvidia/nvml_processes.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 128,
    MAX_CAPACITY = 1 << 16,
    ATTEMPTS = 4, /* a list can grow between being counted and being read */
};

static unsigned grown(unsigned capacity, unsigned wanted)
{
    return 2 * MIN(MAX(capacity, wanted), (unsigned)MAX_CAPACITY);
}

static struct gpu_process *find(struct nv_processes *processes, unsigned pid)
{
    ARRAY_EACH(process, &processes->found)
        if (process->pid == pid)
            return process;
    return NULL;
}

/* A process that both computes and draws is in two lists, with the same figure. */
static bool merge(struct nv_processes *processes, const char *bytes)
{
    struct nv_process entry;

    memcpy(&entry, bytes, sizeof(entry));
    double memory = entry.memory == ~(nv_u64)0 ? NAN : (double)entry.memory;
    struct gpu_process *process = find(processes, entry.pid);
    if (!process)
        return ARRAY_PUSH(&processes->found, (struct gpu_process){entry.pid, memory, NAN});
    process->memory_bytes = fmax(process->memory_bytes, memory);
    return true;
}

static int read_list(struct nv_processes *processes, const struct nv_process_list *list,
                     nv_handle device)
{
    unsigned capacity = MAX(FIRST_CAPACITY, processes->entries.capacity / NV_STRIDE_EARLY_535);

    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        /* Room for the longest entries, so that a wrong guess of the stride cannot overrun. */
        size_t size = (size_t)capacity * NV_STRIDE_EARLY_535;
        unsigned count = capacity;

        if (!ARRAY_RESERVE(&processes->entries, size))
            break;
        memset(processes->entries.items, 0, size);
        int code = NV_CALL(list, get, device, &count, processes->entries.items);
        if (code == NV_ERROR_INSUFFICIENT_SIZE) {
            capacity = grown(capacity, count);
            continue;
        }
        for (size_t i = 0; code == NV_SUCCESS && i < MIN(count, capacity); i++)
            if (!merge(processes, processes->entries.items + i * list->stride))
                return NV_ERROR_INSUFFICIENT_SIZE;
        return code;
    }
    return NV_ERROR_INSUFFICIENT_SIZE;
}

static bool read_samples(struct nv_processes *processes, const struct nv_api *api, nv_handle device)
{
    unsigned capacity = MAX(FIRST_CAPACITY, processes->samples.capacity);
    int code = NV_ERROR_INSUFFICIENT_SIZE;

    for (int attempt = 0; attempt < ATTEMPTS && code == NV_ERROR_INSUFFICIENT_SIZE; attempt++) {
        unsigned count = capacity;

        if (!ARRAY_RESERVE(&processes->samples, capacity))
            return false;
        memset(processes->samples.items, 0, capacity * sizeof(*processes->samples.items));
        code = NV_CALL(api, process_samples, device, processes->samples.items, &count,
                       processes->newest_sample_us);
        processes->samples.count = code == NV_SUCCESS ? MIN(count, capacity) : 0;
        capacity = grown(capacity, count);
    }
    return code == NV_SUCCESS || code == NV_ERROR_NOT_FOUND;
}

static int compare_times(const void *a, const void *b)
{
    const struct nv_process_sample *first = a, *second = b;

    return COMPARE(first->time_us, second->time_us);
}

void nv_processes_add_utilization(struct nv_processes *processes, const struct nv_api *api,
                                  nv_handle device, bool card_is_idle)
{
    nv_u64 since_us = processes->newest_sample_us;
    bool any = false, any_matched = false;

    if (processes->found.count == 0 || !read_samples(processes, api, device))
        return;
    ARRAY_SORT(&processes->samples, compare_times);
    ARRAY_EACH(sample, &processes->samples) {
        if (sample->time_us <= since_us || sample->sm > 100)
            continue;
        struct gpu_process *process = find(processes, sample->pid);
        processes->newest_sample_us = sample->time_us;
        any = true;
        any_matched |= process != NULL;
        if (process)
            process->utilization_pct = sample->sm;
    }
    /*
     * Some drivers translate the list's pids for a container, but not those of the samples. And on
     * a busy card, no sample at all only means that the driver has taken none since the last call.
     */
    if (any ? !any_matched : !card_is_idle)
        return;
    /* Only processes that did something get a sample. */
    ARRAY_EACH(process, &processes->found)
        process->utilization_pct = fmax(process->utilization_pct, 0);
}

bool nv_processes_read(struct nv_processes *processes, const struct nv_api *api, nv_handle device)
{
    processes->found.count = 0;
    for (size_t i = 0; i < NV_PROCESS_LIST_COUNT; i++) {
        int code = read_list(processes, &api->process_lists[i], device);

        /* The first list is that of compute processes. Many cards have neither of the others. */
        if (code == NV_ERROR_INSUFFICIENT_SIZE || (code != NV_SUCCESS && i == 0))
            return false;
    }
    return true;
}
