#include "record/python/remote.h"

#include <errno.h>
#include <sys/uio.h>

ssize_t remote_copy_process(const struct remote *remote, const struct range *ranges, size_t count,
                            void *out)
{
    struct iovec there[SNAPSHOT_RANGES], here = {out, 0};

    for (size_t i = 0; i < count; i++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        there[i] = (struct iovec){(void *)(uintptr_t)ranges[i].address, ranges[i].size};
        here.iov_len += ranges[i].size;
    }
    ssize_t size = process_vm_readv(remote->pid, &here, 1, there, count, 0);
    return size < 0 ? -errno : size;
}

bool remote_read(struct remote *remote, uint64_t address, void *out, size_t size)
{
    const unsigned char *bytes = remote->snapshot;

    for (size_t i = 0; i < SNAPSHOT_RANGES; bytes += remote->held[i++].size) {
        const struct range *held = &remote->held[i];

        if (size <= held->size && address - held->address <= held->size - size) {
            memcpy(out, bytes + (address - held->address), size);
            return true;
        }
    }
    ssize_t got = remote->copy(remote, &(struct range){address, size}, 1, out);
    remote->refused |= got == -EPERM || got == -EACCES || got == -ENOSYS;
    return got == (ssize_t)size;
}

uint64_t remote_word(struct remote *remote, uint64_t address, int64_t offset)
{
    uint64_t word = 0;

    return address && remote_read(remote, address + (uint64_t)offset, &word, sizeof(word)) ? word
                                                                                           : 0;
}

void remote_take_snapshot(struct remote *remote, const struct range ranges[SNAPSHOT_RANGES])
{
    size_t room = SNAPSHOT_BYTES;

    for (size_t i = 0; i < SNAPSHOT_RANGES; i++) {
        remote->held[i] = (struct range){ranges[i].address, MIN(ranges[i].size, room)};
        room -= remote->held[i].size;
    }
    ssize_t got = remote->copy(remote, remote->held, SNAPSHOT_RANGES, remote->snapshot);
    size_t left = got > 0 ? (size_t)got : 0;

    for (size_t i = 0; i < SNAPSHOT_RANGES; i++) {
        remote->held[i].size = MIN(remote->held[i].size, left);
        left -= remote->held[i].size;
    }
}

void remote_drop_snapshot(struct remote *remote)
{
    memset(remote->held, 0, sizeof(remote->held));
}
