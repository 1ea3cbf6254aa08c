#include "record/capture/bpf/probe.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"

#define RING_BYTES_PER_CPU (512 * 1024)
#define RING_BYTES_LIMIT (8 * 1024 * 1024)
#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

static const _Alignas(8) unsigned char program_image[] = {
#include "bpf_program.inc"
};

struct probe {
    struct probe_options options;
    struct bpf_object *object;
    ARRAY(struct bpf_link *) links;
    struct ring_buffer *ring;
    int seeds_fd;
    volatile struct program_losses *losses;
    __u64 losses_taken;
};

/* Refusal is the usual case, and this finds it in microseconds, where libbpf takes milliseconds. */
static int check_permission(struct error *err)
{
    static const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                                  {.code = BPF_JMP | BPF_EXIT}};
    int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual MIT/GPL", return_zero,
                           COUNT_OF(return_zero), NULL);

    if (fd == -EPERM || fd == -EACCES)
        return error_set(err, fd,
                         "the bpf system call is not permitted: it needs root, or CAP_BPF and "
                         "CAP_PERFMON, and no seccomp filter against it");
    if (fd < 0)
        return error_system(err, "the bpf system call cannot load a tracing program");
    close(fd);
    if (access(KERNEL_TYPES, R_OK) != 0)
        return error_system(err, "the kernel has no type information in " KERNEL_TYPES);
    return 0;
}

static __u32 ring_bytes(void)
{
    long wanted = MIN(sysconf(_SC_NPROCESSORS_ONLN) * RING_BYTES_PER_CPU, RING_BYTES_LIMIT);
    __u32 size = 2 * RING_BYTES_PER_CPU;

    while (size < wanted)
        size *= 2;
    return size;
}

static int load_object(struct probe *probe, const struct program_settings *settings,
                       bool with_exit_mmap)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "runchart");
    struct bpf_object *object =
        bpf_object__open_mem(program_image, sizeof(program_image), &options);

    bpf_object__close(probe->object);
    probe->object = object;
    if (!object)
        return -errno;
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "events"), ring_bytes());
    bpf_program__set_autoload(bpf_object__find_program_by_name(object, "on_memory_freed"),
                              with_exit_mmap);
    int rc = bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"), settings,
                                        sizeof(*settings));
    return rc < 0 ? rc : bpf_object__load(object);
}

static int load(struct probe *probe, struct error *err)
{
    struct stat namespace;

    if (stat("/proc/self/ns/pid", &namespace) != 0)
        return error_system(err, "cannot tell the PID namespace from /proc/self/ns/pid");

    struct program_settings settings = {.wake_at_bytes = ring_bytes() / 4,
                                        .pid_namespace = namespace.st_ino,
                                        .whole_namespace = probe->options.whole_namespace};
    int rc = load_object(probe, &settings, true);
    if (rc == -ESRCH) /* a kernel without that tracepoint */
        rc = load_object(probe, &settings, false);
#ifdef __GLIBC__
    malloc_trim(0); /* libbpf has just freed two copies of the kernel's types, megabytes each */
#endif
    errno = -rc;
    return rc < 0 ? error_system(err, "the kernel did not accept the BPF program") : 0;
}

/* Ends are hooked before beginnings, so that no process is taken on whose end could be missed. */
static int attach(struct probe *probe, struct error *err)
{
    static const char *const order[] = {"on_switch", "on_memory_freed", "on_exit_begun", "on_exec",
                                        "on_fork"};

    if (!ARRAY_RESERVE(&probe->links, COUNT_OF(order)))
        return error_no_memory(err);
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        struct bpf_program *program = bpf_object__find_program_by_name(probe->object, order[i]);

        if (!bpf_program__autoload(program))
            continue;
        struct bpf_link *link = bpf_program__attach(program);
        if (!link)
            return error_system(err, "cannot attach to %s", bpf_program__section_name(program));
        probe->links.items[probe->links.count++] = link;
    }
    return 0;
}

static int deliver(void *context, void *event, UNUSED size_t size)
{
    const struct probe *probe = context;

    probe->options.on_event(probe->options.context, event);
    return 0;
}

static int open_maps(struct probe *probe, struct error *err)
{
    void *losses = mmap(NULL, sizeof(*probe->losses), PROT_READ | PROT_WRITE, MAP_SHARED,
                        bpf_object__find_map_fd_by_name(probe->object, ".bss"), 0);

    if (losses == MAP_FAILED)
        return error_system(err, "cannot map the BPF program's counters");
    probe->losses = losses;
    probe->seeds_fd = bpf_object__find_map_fd_by_name(probe->object, "seeds");
    probe->ring = ring_buffer__new(bpf_object__find_map_fd_by_name(probe->object, "events"),
                                   deliver, probe, NULL);
    return probe->ring ? 0 : error_system(err, "cannot map the BPF ring");
}

int probe_open(const struct probe_options *options, struct probe **out, struct error *err)
{
    /* libbpf's own messages, the verifier's among them, are for those who work on the program. */
    if (!getenv("RUNCHART_BPF_LOG"))
        libbpf_set_print(NULL);
    int rc = check_permission(err);
    if (rc < 0)
        return rc;

    struct probe *probe = calloc(1, sizeof(*probe));
    if (!probe)
        return error_no_memory(err);
    probe->options = *options;
    rc = load(probe, err);
    if (rc == 0)
        rc = open_maps(probe, err);
    if (rc == 0)
        rc = attach(probe, err);
    if (rc < 0) {
        probe_close(probe);
        return rc;
    }
    *out = probe;
    return 0;
}

void probe_close(struct probe *probe)
{
    if (!probe)
        return;
    ARRAY_EACH(link, &probe->links)
        bpf_link__destroy(*link);
    ARRAY_FREE(&probe->links);
    ring_buffer__free(probe->ring);
    if (probe->losses)
        munmap((void *)probe->losses, sizeof(*probe->losses));
    bpf_object__close(probe->object);
    free(probe);
}

int probe_watch(struct probe *probe, pid_t pid, struct error *err)
{
    __u8 present = 1;

    if (bpf_map_update_elem(probe->seeds_fd, &pid, &present, BPF_ANY) != 0)
        return error_system(err, "cannot watch process %d", (int)pid);
    return 0;
}

void probe_forget(struct probe *probe, pid_t pid)
{
    bpf_map_delete_elem(probe->seeds_fd, &pid);
}

int probe_fd(const struct probe *probe)
{
    return ring_buffer__epoll_fd(probe->ring);
}

void probe_drain(struct probe *probe)
{
    ring_buffer__consume(probe->ring);
}

struct program_losses probe_take_losses(struct probe *probe)
{
    struct program_losses losses = *probe->losses;

    losses.count -= probe->losses_taken;
    if (losses.count == 0)
        return losses;
    probe->losses_taken += losses.count;
    probe->losses->first_ns = 0;
    if (losses.first_ns == 0) /* a loss that overlapped the last call */
        losses.first_ns = losses.last_ns;
    return losses;
}
