#include "record/gpu/drm/drm_clients.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "record/gpu/reader/sysroot.h"

/* A search is followed by a rest this many times as long, which holds it to 0.2% of a core. */
#define REST_FACTOR 500
#define MIN_HOST_REST_NS NS_PER_S

/* Drivers add a job's time when it ends, so a shorter window would mostly show noise. */
#define MIN_WINDOW_NS (190 * NS_PER_MS)

static bool read_usage(const struct drm_clients *clients, pid_t pid, int fd, struct fdinfo *usage)
{
    char text[8192];

    return file_read_small(AT_FDCWD, sysroot_path("/proc/%d/fdinfo/%d", (int)pid, fd).text, text,
                           sizeof(text)) > 0 &&
           fdinfo_parse(text, usage) && known(usage->client_id) &&
           strcmp(usage->bus, clients->bus) == 0;
}

static void note_client(struct drm_clients *clients, const struct drm_client *seen)
{
    ARRAY_EACH(client, &clients->all) {
        if (client->usage.client_id != seen->usage.client_id)
            continue;
        client->inherited |= seen->inherited;
        if (seen->recorded && !client->recorded) {
            client->pid = seen->pid;
            client->fd = seen->fd;
            client->recorded = true;
        }
        return;
    }
    /* Without memory it is left for the next search. */
    (void)ARRAY_PUSH(&clients->all, *seen);
}

static void search_process(struct drm_clients *clients, pid_t pid, bool recorded)
{
    DIR *descriptors = opendir(sysroot_path("/proc/%d/fd", (int)pid).text);

    for (int fd; (fd = sysroot_next_descriptor(descriptors, "/dev/dri/")) >= 0;) {
        struct drm_client seen = {pid, fd, recorded, .inherited = pid == getppid(),
                                  .read_ns = clock_now_ns()};

        if (read_usage(clients, pid, fd, &seen.usage))
            note_client(clients, &seen);
    }
    sysroot_close(descriptors);
}

static int64_t rest_after(int64_t cpu_before_ns)
{
    return REST_FACTOR * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns);
}

void drm_clients_search_tree(struct drm_clients *clients, const struct gpu_question *question)
{
    int64_t now_ns = clock_now_ns(), cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

    if (now_ns < clients->next_tree_search_ns)
        return;
    search_process(clients, getppid(), false);
    for (size_t i = 0; i < question->pid_count; i++)
        search_process(clients, question->pids[i], true);
    clients->next_tree_search_ns = now_ns + rest_after(cpu_ns);
}

void drm_clients_search_host(struct drm_clients *clients)
{
    int64_t now_ns = clock_now_ns(), cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

    if (now_ns < clients->next_host_search_ns)
        return;
    DIR *processes = opendir(sysroot_path("/proc").text);
    for (int pid; (pid = sysroot_next_numbered(processes, "")) >= 0;)
        search_process(clients, pid, false);
    sysroot_close(processes);

    int64_t rest_ns = rest_after(cpu_ns);
    clients->next_host_search_ns = now_ns + MAX(rest_ns, MIN_HOST_REST_NS);
}

/* False if its descriptor was closed. */
static bool refresh_client(const struct drm_clients *clients, struct drm_client *client)
{
    int64_t now_ns = clock_now_ns();
    struct fdinfo usage;

    if (now_ns - client->read_ns < MIN_WINDOW_NS)
        return true;
    if (!read_usage(clients, client->pid, client->fd, &usage) ||
        usage.client_id != client->usage.client_id)
        return false;
    fdinfo_measure(&client->usage, &usage, now_ns - client->read_ns, &client->load);
    client->usage = usage;
    client->read_ns = now_ns;
    return true;
}

void drm_clients_refresh(struct drm_clients *clients)
{
    for (size_t i = 0; i < clients->all.count;) {
        if (refresh_client(clients, &clients->all.items[i]))
            i++;
        else
            clients->all.items[i] = clients->all.items[--clients->all.count];
    }
}

bool drm_clients_sum(const struct drm_clients *clients, pid_t pid, struct gpu_process *sum)
{
    struct fdinfo_load load = {0};
    int64_t bytes = UNKNOWN;
    bool any = false;

    ARRAY_EACH(client, &clients->all) {
        if (pid != 0 && (client->pid != pid || !client->recorded || client->inherited))
            continue;
        any = true;
        fdinfo_load_add(&load, &client->load);
        bytes = known_sum(bytes, client->usage.device_bytes);
        if (clients->shared_memory)
            bytes = known_sum(bytes, client->usage.host_bytes);
    }
    *sum = (struct gpu_process){pid, known_to_double(bytes), fdinfo_load_percent(&load)};
    return any;
}
