#include "record/host/network.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/parse.h"

/* The numbers after an interface's name. */
enum {
    RECEIVED_COLUMN = 0,
    SENT_COLUMN = 8,
    COLUMNS
};

static bool has_entry(int sys, const struct network_interface *interface, const char *entry)
{
    char path[96];

    snprintf(path, sizeof(path), "class/net/%s/%s", interface->name, entry);
    return faccessat(sys, path, F_OK, 0) == 0;
}

/* The file keeps its order, so the one in the same place is nearly always the one. */
static const struct network_interface *find_previous(const struct network *network,
                                                     const char *name)
{
    const network_interface_array *all = &network->previous;

    for (size_t i = 0; i < all->count; i++) {
        const struct network_interface *interface =
            &all->items[(network->interfaces.count + i) % all->count];
        if (strcmp(interface->name, name) == 0)
            return interface;
    }
    return NULL;
}

static bool parse_interface(const char *line, struct network_interface *interface)
{
    const char *name = line + strspn(line, " ");
    size_t length = strcspn(name, ":\n");
    const char *at = name + length + (name[length] == ':');
    int64_t columns[COLUMNS];

    if (length >= sizeof(interface->name) || scan_ints(&at, columns, COLUMNS) != COLUMNS)
        return false;
    *interface =
        (struct network_interface){.bytes = {columns[RECEIVED_COLUMN], columns[SENT_COLUMN]}};
    memcpy(interface->name, name, length);
    return true;
}

/*
 * A device that is another's master, as Hyper-V's adapter is of a virtual function, includes that
 * one's bytes in its own. The link is asked for anew, since it comes and goes with the function.
 */
static void add_traffic(int sys, const struct network_interface *before,
                        const struct network_interface *now, int64_t sums[NETWORK_DIRECTIONS])
{
    if (memcmp(before->bytes, now->bytes, sizeof(now->bytes)) == 0 ||
        (now->is_hardware && has_entry(sys, now, "master/device")))
        return;
    for (int i = 0; i < NETWORK_DIRECTIONS; i++)
        sums[i] += MAX(now->bytes[i] - before->bytes[i], 0);
}

/* Bridges, bonds and tunnels repeat the hardware's bytes. A container has only such interfaces. */
bool network_sample(struct network *network, int sys, const char *text)
{
    network_interface_array spare = network->previous;
    int64_t sums[2][NETWORK_DIRECTIONS] = {{0}}; /* by whether they are the hardware's */
    bool any = false, any_hardware = false;

    network->previous = network->interfaces;
    network->interfaces = spare;
    network->interfaces.count = 0;
    for (const char *at = text; *at; at += strcspn(at, "\n"), at += *at == '\n') {
        struct network_interface now;

        if (!parse_interface(at, &now))
            continue;
        any = true;
        if (strcmp(now.name, "lo") == 0)
            continue;
        const struct network_interface *before = find_previous(network, now.name);
        now.is_hardware = before ? before->is_hardware : has_entry(sys, &now, "device");
        any_hardware |= now.is_hardware;
        if (before)
            add_traffic(sys, before, &now, sums[now.is_hardware]);
        (void)ARRAY_PUSH(&network->interfaces, now); /* or it starts afresh at the next sample */
    }
    for (int i = 0; i < NETWORK_DIRECTIONS; i++)
        network->bytes[i] += sums[any_hardware][i];
    return any;
}

void network_free(struct network *network)
{
    ARRAY_FREE(&network->interfaces);
    ARRAY_FREE(&network->previous);
}
