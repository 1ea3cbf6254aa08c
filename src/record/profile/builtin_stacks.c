#include "record/profile/builtin_stacks.h"

#include <elf.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum {
    MOST_FRAMES = 512,
    MOST_POSTPONED_WORDS = 4 << 20
};

#define JIT_REREAD_NS (100 * NS_PER_MS)

/* A stack as addresses, innermost first: the kernel's, then the process's. */
struct raw_sample {
    int64_t time_ns;
    size_t first, kernel_count, count;
    bool cut;
};

struct sampled_process {
    pid_t pid;
    char name[sizeof(((struct named_sample *)0)->program)];
    struct address_space space;
    int64_t jit_read_ns;
    /* Some JIT compilers write their map late, or only as they exit. */
    ARRAY(struct raw_sample) postponed;
    ARRAY(uint64_t) addresses;
};

void namer_init(struct namer *namer, struct run_writer *out)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const ElfW(Ehdr) *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);

    *namer = (struct namer){.out = out};
    /* Every process has the same vDSO, and no file holds it. Its section headers come last. */
    if (vdso)
        symbols_add_image(&namer->symbols, "[vdso]", vdso,
                          vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize);
}

static uint32_t kernel_frame(struct namer *namer, uint64_t address)
{
    struct buffer listing = {0};

    if (!namer->has_read_kernel && file_read_all(AT_FDCWD, "/proc/kallsyms", &listing) == 0)
        symbol_table_add_listing(&namer->kernel, buffer_text(&listing));
    buffer_free(&listing);
    namer->has_read_kernel = true;
    const char *name = symbol_table_find(&namer->kernel, address);
    return writer_frame(namer->out, name ? name : "[kernel]", "[kernel]");
}

/* Told by its library where it has one, since a launcher or a script may give the process's name.
 */
static const char *runtime_name(const struct sampled_process *process)
{
    static const char *const libraries[][2] = {
        {"libjvm.", "java"}, {"libnode.", "node"}, {"libcoreclr.", "dotnet"}, {"libruby", "ruby"}};

    ARRAY_EACH(mapping, &process->space.mappings) {
        const char *file = mapping->path ? text_base_name(mapping->path) : "";

        if (strcmp(file, "node") == 0)
            return "node";
        for (size_t i = 0; i < COUNT_OF(libraries); i++)
            if (text_starts_with(file, libraries[i][0]))
                return libraries[i][1];
    }
    return process->name;
}

static bool is_compiled_at_run_time(struct sampled_process *process, uint64_t address)
{
    const struct mapping *mapping = address_space_locate(&process->space, address).mapping;

    return mapping && (!mapping->path || text_starts_with(mapping->path, "/memfd:"));
}

/* A runtime's code without names is one frame: its addresses change, and tell the user nothing. */
static uint32_t add_user_frames(struct namer *namer, struct sampled_process *process,
                                uint32_t stack, const uint64_t *addresses, size_t count)
{
    bool was_unnamed = false;
    char unnamed[48];

    for (size_t i = count; i-- > 0;) {
        bool is_compiled = is_compiled_at_run_time(process, addresses[i]);
        struct code_name name = address_space_name(&process->space, addresses[i]);
        bool is_unnamed = is_compiled && !name.named;

        if (is_unnamed && !was_unnamed) {
            snprintf(unnamed, sizeof(unnamed), "[%s JIT code]", runtime_name(process));
            name = (struct code_name){unnamed, "[jit]"};
        }
        if (!is_unnamed || !was_unnamed)
            stack = writer_stack(namer->out, stack,
                                 writer_frame(namer->out, name.function, name.module));
        was_unnamed = is_unnamed;
    }
    return stack;
}

static void name_sample(struct namer *namer, struct sampled_process *process,
                        const struct raw_sample *raw, const uint64_t *addresses)
{
    struct run_writer *out = namer->out;
    struct named_sample named = {raw->time_ns, process->pid, NO_ID, ""};

    if (raw->cut || raw->count == 0)
        named.stack = writer_stack(out, NO_ID,
                                   writer_frame(out, raw->cut ? "[truncated]" : "[unknown]", NULL));
    named.stack = add_user_frames(namer, process, named.stack, addresses + raw->kernel_count,
                                  raw->count - raw->kernel_count);
    for (size_t i = raw->kernel_count; i-- > 0;)
        named.stack = writer_stack(out, named.stack, kernel_frame(namer, addresses[i] - (i > 0)));
    memcpy(named.program, process->name, sizeof(named.program));
    if (!ARRAY_PUSH(&namer->named, named))
        out->out_of_memory = true;
    namer->sample_count++;
    namer->cut_count += raw->cut;
}

static void name_postponed(struct namer *namer, struct sampled_process *process)
{
    if (process->postponed.count > 0)
        address_space_refresh_jit(&process->space);
    ARRAY_EACH(raw, &process->postponed)
        name_sample(namer, process, raw, process->addresses.items + raw->first);
    namer->postponed_words -= process->addresses.count;
    ARRAY_FREE(&process->postponed);
    ARRAY_FREE(&process->addresses);
}

static struct sampled_process *find_process(const struct namer *namer, pid_t pid)
{
    const uint64_t *index = map_find(&namer->index_by_pid, (uint64_t)pid);

    return index ? namer->processes.items[*index] : NULL;
}

static void forget_process(struct namer *namer, pid_t pid)
{
    struct sampled_process *process = find_process(namer, pid);

    if (!process)
        return;
    uint64_t index = map_get(&namer->index_by_pid, (uint64_t)pid, 0);
    struct sampled_process *last = namer->processes.items[--namer->processes.count];
    namer->processes.items[index] = last;
    *map_find(&namer->index_by_pid, (uint64_t)last->pid) = index;
    map_remove(&namer->index_by_pid, (uint64_t)pid);
    name_postponed(namer, process);
    address_space_clear(&process->space);
    free(process);
}

/* A process with nothing mapped, in the place of any other with the pid. */
static struct sampled_process *add_process(struct namer *namer, pid_t pid, const char *name)
{
    struct sampled_process *process = calloc(1, sizeof(*process));

    forget_process(namer, pid);
    if (!process || !ARRAY_RESERVE(&namer->processes, namer->processes.count + 1) ||
        !map_put(&namer->index_by_pid, (uint64_t)pid, namer->processes.count)) {
        free(process);
        return NULL;
    }
    namer->processes.items[namer->processes.count++] = process;
    process->pid = pid;
    process->space.symbols = &namer->symbols;
    snprintf(process->name, sizeof(process->name), "%.*s", (int)strcspn(name, "\n"), name);
    snprintf(process->space.root, sizeof(process->space.root), "/proc/%d/root", pid);
    snprintf(process->space.jit_path, sizeof(process->space.jit_path), "/tmp/perf-%d.map", pid);
    return process;
}

/* One that was not seen to begin is read from /proc, by a thread: the first one may have ended. */
static struct sampled_process *ensure_process(struct namer *namer, pid_t pid, pid_t tid)
{
    struct sampled_process *process = find_process(namer, pid);
    int64_t wall_ns = clock_read_ns(CLOCK_REALTIME);
    struct buffer maps = {0};
    char path[64], name[32] = "";

    if (process)
        return process;
    snprintf(path, sizeof(path), "/proc/%d/comm", pid);
    file_read_small(AT_FDCWD, path, name, sizeof(name));
    process = add_process(namer, pid, name);
    snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", pid, tid);
    if (process && file_read_all(AT_FDCWD, path, &maps) == 0 && *buffer_text(&maps))
        for (char *rest = maps.data, *line; (line = strsep(&rest, "\n"));)
            address_space_map_line(&process->space, line, wall_ns);
    buffer_free(&maps);
    return process;
}

void namer_adopt(struct namer *namer, pid_t pid)
{
    ensure_process(namer, pid, pid);
}

static bool lacks_jit_names(struct sampled_process *process, const uint64_t *addresses,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct mapping *mapping = address_space_locate(&process->space, addresses[i]).mapping;
        if (mapping && !mapping->path && !symbol_table_find(&process->space.jit, addresses[i]))
            return true;
    }
    return false;
}

static bool postpone(struct namer *namer, struct sampled_process *process, struct raw_sample raw,
                     const uint64_t *addresses)
{
    if (namer->postponed_words > MOST_POSTPONED_WORDS)
        name_postponed(namer, process);
    raw.first = process->addresses.count;
    if (!ARRAY_RESERVE(&process->addresses, raw.first + raw.count) ||
        !ARRAY_PUSH(&process->postponed, raw))
        return false;
    memcpy(process->addresses.items + raw.first, addresses, raw.count * sizeof(*addresses));
    process->addresses.count += raw.count;
    namer->postponed_words += raw.count;
    return true;
}

static void take_sample(struct namer *namer, struct sampled_process *process,
                        const struct report *report)
{
    struct raw_sample raw = {.time_ns = report->time_ns};
    uint64_t addresses[MOST_FRAMES];

    for (size_t i = 0; i < MIN(report->kernel_call_count, MOST_FRAMES / 2); i++)
        if (report->kernel_calls[i] < PERF_CONTEXT_MAX)
            addresses[raw.kernel_count++] = report->kernel_calls[i];
    uint64_t *user = addresses + raw.kernel_count;
    size_t count = 0, room = MOST_FRAMES - raw.kernel_count;
    /* In the middle of an exec, the registers are those of a program that is gone. */
    bool has_user =
        report->thread.pc != 0 &&
        (raw.kernel_count == 0 || address_space_locate(&process->space, report->thread.pc).mapping);

    if (has_user && report->has_registers)
        count = unwind_stack(&process->space, &report->thread, user, room, &raw.cut);
    else if (has_user)
        user[count++] = report->thread.pc;
    raw.cut &= report->fills_copy || count == room;
    raw.count = raw.kernel_count + count;

    bool lacks_names = lacks_jit_names(process, user, count);
    if (lacks_names && report->time_ns - process->jit_read_ns > JIT_REREAD_NS) {
        process->jit_read_ns = report->time_ns;
        address_space_refresh_jit(&process->space);
        lacks_names = lacks_jit_names(process, user, count);
    }
    if (!lacks_names || !postpone(namer, process, raw, addresses))
        name_sample(namer, process, &raw, addresses);
}

static void take_fork(struct namer *namer, const struct report *report)
{
    const struct sampled_process *parent = find_process(namer, report->parent);
    struct sampled_process *child = NULL;

    if (parent && report->parent != report->pid)
        child = add_process(namer, report->pid, parent->name);
    if (child)
        address_space_copy(&child->space, &parent->space);
}

void namer_take(struct namer *namer, const struct report *report)
{
    struct sampled_process *process;

    if (report->kind == REPORT_EXECUTED) {
        add_process(namer, report->pid, report->name);
    } else if (report->kind == REPORT_FORKED) {
        take_fork(namer, report);
    } else if (report->kind == REPORT_EXITED) {
        forget_process(namer, report->pid);
    } else if (!(process = ensure_process(namer, report->pid, report->tid))) {
        namer->out->out_of_memory = true;
    } else if (report->kind == REPORT_SAMPLE) {
        take_sample(namer, process, report);
    } else {
        struct mapping mapping = report->mapping;
        mapping.wall_ns = report->time_ns + (clock_read_ns(CLOCK_REALTIME) - clock_now_ns());
        address_space_map(&process->space, mapping);
    }
}

void namer_finish(struct namer *namer)
{
    while (namer->processes.count > 0)
        forget_process(namer, namer->processes.items[0]->pid);
    ARRAY_FREE(&namer->processes);
    map_free(&namer->index_by_pid);
    symbol_table_free(&namer->kernel);
    symbols_free(&namer->symbols);
}
