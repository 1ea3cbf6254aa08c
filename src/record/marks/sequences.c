#include "record/marks/sequences.h"

#include <signal.h>

static uint64_t sequence_of(const struct sequences *sequences, pid_t pid, int64_t number)
{
    bool is_shared = number == 0 && map_get(&sequences->senders, (uint64_t)pid, 0) == 0;

    return is_shared ? 0 : map_pair_key((uint32_t)pid, (uint32_t)number);
}

static bool is_shared_with_another(const struct sequences *sequences, pid_t pid)
{
    return sequences->sharer != 0 && sequences->sharer != pid &&
           (kill(sequences->sharer, 0) == 0 || errno == EPERM);
}

void sequences_place(struct sequences *sequences, const struct message *message, struct mark *mark)
{
    pid_t pid = (pid_t)message->pid;
    uint64_t *has_own = map_ensure(&sequences->senders, (uint64_t)pid, 0);

    if (has_own && is_shared_with_another(sequences, pid))
        *has_own = 1;
    mark->sequence = sequence_of(sequences, pid, message->sequence);
    mark->is_nested = message->outer_sequence >= 0;
    if (mark->is_nested)
        mark->outer_sequence = sequence_of(sequences, pid, message->outer_sequence);

    if (mark->sequence == 0)
        sequences->sharer = pid;
    else if (mark->kind == MARK_PHASE)
        map_put(&sequences->open, mark->sequence, 1);
    else
        map_remove(&sequences->open, mark->sequence);
}

bool sequences_has_sender(const struct sequences *sequences, pid_t pid)
{
    return map_find(&sequences->senders, (uint64_t)pid) != NULL;
}

void sequences_end_process(struct sequences *sequences, const struct session *session, pid_t pid,
                           int64_t time_ns)
{
    ARRAY(uint64_t) left = {0};
    size_t position = 0;

    for (const struct map_entry *entry; (entry = map_next(&sequences->open, &position));)
        if (entry->key >> 32 == (uint64_t)pid && !ARRAY_PUSH(&left, entry->key))
            break;
    ARRAY_EACH(sequence, &left) {
        writer_mark(session->out, &(struct mark){MARK_PHASE_END, time_ns, session->tree_track,
                                                 .sequence = *sequence});
        map_remove(&sequences->open, *sequence);
    }
    ARRAY_FREE(&left);
    map_remove(&sequences->senders, (uint64_t)pid);
    if (sequences->sharer == pid)
        sequences->sharer = 0;
}

void sequences_free(struct sequences *sequences)
{
    map_free(&sequences->senders);
    map_free(&sequences->open);
}
