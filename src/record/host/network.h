/* The bytes that the machine received and sent, each counted once. */
#ifndef RUNCHART_RECORD_HOST_NETWORK_H
#define RUNCHART_RECORD_HOST_NETWORK_H

#include "base/array.h"

enum {
    NETWORK_RECEIVED,
    NETWORK_SENT,
    NETWORK_DIRECTIONS
};

struct network_interface {
    char name[32];
    bool is_hardware;
    int64_t bytes[NETWORK_DIRECTIONS]; /* the kernel's counters */
};

typedef ARRAY(struct network_interface) network_interface_array;

/* A zeroed one knows no interface yet. */
struct network {
    network_interface_array interfaces, previous;
    int64_t bytes[NETWORK_DIRECTIONS]; /* since the first sample */
};

/* Takes in the text of /proc/net/dev. `sys` is the open /sys. False if it lists no interface. */
bool network_sample(struct network *network, int sys, const char *text);
void network_free(struct network *network);

#endif
