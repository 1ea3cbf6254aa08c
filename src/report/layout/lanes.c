#include "report/layout/lanes.h"

struct slot {
    int64_t key;
    uint32_t lane;
};

/* A binary heap, the least key first. */
typedef ARRAY(struct slot) heap;

struct packer {
    heap busy; /* by the end of the lane's task */
    heap idle; /* by lane */
};

static bool heap_push(heap *slots, struct slot slot)
{
    size_t at = slots->count;

    if (!ARRAY_PUSH(slots, slot))
        return false;
    for (; at > 0 && slots->items[(at - 1) / 2].key > slot.key; at = (at - 1) / 2)
        slots->items[at] = slots->items[(at - 1) / 2];
    slots->items[at] = slot;
    return true;
}

static uint32_t heap_pop(heap *slots)
{
    uint32_t lane = slots->items[0].lane;
    struct slot last = slots->items[--slots->count];
    size_t at = 0;

    for (size_t child = 1; child < slots->count; at = child, child = 2 * at + 1) {
        child += child + 1 < slots->count && slots->items[child + 1].key < slots->items[child].key;
        if (last.key <= slots->items[child].key)
            break;
        slots->items[at] = slots->items[child];
    }
    slots->items[at] = last;
    return lane;
}

static int packer_place(struct packer *packer, const struct task *task, uint32_t *lane)
{
    while (packer->busy.count > 0 && packer->busy.items[0].key <= task->start_ns) {
        uint32_t freed = heap_pop(&packer->busy);
        if (!heap_push(&packer->idle, (struct slot){freed, freed}))
            return -ENOMEM;
    }
    *lane = packer->idle.count > 0 ? heap_pop(&packer->idle) : (uint32_t)packer->busy.count;
    return heap_push(&packer->busy, (struct slot){task->end_ns, *lane}) ? 0 : -ENOMEM;
}

static void packer_free(struct packer *packer)
{
    ARRAY_FREE(&packer->busy);
    ARRAY_FREE(&packer->idle);
}

int lanes_pack(const struct run *run, const uint32_t *tasks, size_t count, uint32_t *lanes,
               uint32_t *lane_count)
{
    struct packer packer = {0};
    int rc = 0;

    for (size_t i = 0; i < count && rc == 0; i++)
        rc = packer_place(&packer, &run->tasks.items[tasks[i]], &lanes[i]);
    *lane_count = (uint32_t)(packer.busy.count + packer.idle.count);
    packer_free(&packer);
    return rc;
}

/* `room_from` is, for each task, when the last child that shares its lane ends. */
static bool fits_in_parent(const struct run *run, const struct task *task, const int64_t *room_from)
{
    const struct task *parent = task->parent == NO_ID ? NULL : &run->tasks.items[task->parent];

    return parent && parent->track == task->track && task->start_ns >= room_from[task->parent] &&
           task->end_ns <= parent->end_ns;
}

int lanes_nest(const struct run *run, id_array *order, id_array *lanes)
{
    size_t count = run->tasks.count;
    int64_t *room_from = calloc(count + 1, sizeof(*room_from));
    struct packer packer = {0};

    if (!room_from || !ARRAY_RESERVE(order, count) || !ARRAY_RESERVE(lanes, count)) {
        free(room_from);
        return -ENOMEM;
    }
    order->count = lanes->count = count;
    for (uint32_t id = 0; id < count; id++) {
        order->items[id] = id;
        room_from[id] = run->tasks.items[id].start_ns;
    }
    int rc = tasks_sort_by_track(run, order->items, count);
    for (size_t i = 0; i < count && rc == 0; i++) {
        uint32_t id = order->items[i];
        const struct task *task = &run->tasks.items[id];

        if (i > 0 && run->tasks.items[order->items[i - 1]].track != task->track)
            packer.busy.count = packer.idle.count = 0;
        if (fits_in_parent(run, task, room_from)) {
            lanes->items[id] = lanes->items[task->parent];
            room_from[task->parent] = task->end_ns;
        } else {
            rc = packer_place(&packer, task, &lanes->items[id]);
        }
    }
    packer_free(&packer);
    free(room_from);
    return rc;
}
