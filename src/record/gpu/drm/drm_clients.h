/* The clients of one DRM card, each counted once however many descriptors lead to it. */
#ifndef RUNCHART_RECORD_GPU_DRM_DRM_CLIENTS_H
#define RUNCHART_RECORD_GPU_DRM_DRM_CLIENTS_H

#include "base/array.h"
#include "record/gpu/drm/fdinfo.h"
#include "record/gpu/reader/backend.h"

struct drm_client {
    pid_t pid; /* one process that holds it, as `fd` */
    int fd;
    bool recorded;  /* that process is in the recorded tree */
    bool inherited; /* the recorder holds it too, so it is some other program's */
    struct fdinfo usage;
    int64_t read_ns;
    struct fdinfo_load load;
};

/* Zeroed at first, but for the first two. */
struct drm_clients {
    const char *bus; /* as sysfs spells it */
    bool shared_memory;
    ARRAY(struct drm_client) all;
    int64_t next_tree_search_ns, next_host_search_ns;
};

/*
 * These look for new clients, among the recorded processes or among all that can be seen. They do
 * nothing if their last search was too recent for what it cost.
 */
void drm_clients_search_tree(struct drm_clients *clients, const struct gpu_question *question);
void drm_clients_search_host(struct drm_clients *clients);

/* Reads the known clients again, and forgets those that were closed. */
void drm_clients_refresh(struct drm_clients *clients);

/* The use by one recorded process, or with a pid of 0 by all clients. False if there is none. */
bool drm_clients_sum(const struct drm_clients *clients, pid_t pid, struct gpu_process *sum);

#endif
