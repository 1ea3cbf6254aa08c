/*
 * Prunes processes and build steps. Like siblings form a family, and so do the like children of a
 * family. Tasks that failed or stand out leave their family. The heaviest families get a row each.
 */
#include "analyze/figures/timeline.h"
#include "transform/prune/parts.h"

#define MOST_ROWS 36       /* before the ancestors that hold them together */
#define MOST_FAILURES 8    /* that get a row of their own */
#define MOST_OUTLIERS 10   /* likewise, among processes */
#define MOST_LONG_STEPS 24 /* likewise, among build steps */
#define MOST_HEADINGS 8    /* with more ranks than this, families span them */
#define BRIEF_SHARE 0.005  /* of the chart's width, for a whole family */
#define OUTLIER_SHARE 0.01 /* of the chart's width */
#define OUTLIER_FACTOR 2   /* times the family's mean weight */
#define IDLE_CPU_SHARE 0.01
#define WAITING_WEIGHT 0.1 /* of a second spent waiting, beside one on a CPU */

struct member {
    double weight; /* nanoseconds that it is to blame for */
    uint32_t family;
    bool alone;
};

struct family {
    uint32_t parent; /* first the nearest family above, in the end the nearest shown one */
    uint32_t owner;  /* the rank or host */
    uint32_t count;
    uint32_t branches;        /* children that are shown, or lead to some that are */
    uint32_t size, next, row; /* of its subtree in rows; where its next child goes; its own */
    uint32_t depth;
    int64_t start_ns;
    double weight, duration_ns;
    bool alone, shown;
    bool
        is_remainder; /* of a kind of build step: it follows the single steps, whatever its start */
};

struct tree {
    const struct pruning *pruning;
    struct member *members; /* by task id */
    ARRAY(struct family) families;
    double span_ns;
    bool by_owner;
};

struct ranked {
    double weight;
    uint32_t id;
};

typedef ARRAY(struct ranked) ranking;

static int by_weight(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;

    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->id, b->id);
}

static void keep_heaviest(ranking *list, size_t count)
{
    ARRAY_SORT(list, by_weight);
    list->count = MIN(list->count, count);
}

static bool is_offered(const struct tree *tree, uint32_t id)
{
    return tree->pruning->row_of[id] == ROW_NONE &&
           !task_is_traced(&tree->pruning->run->tasks.items[id]);
}

static double visible_ns(const struct tree *tree, const struct task *task)
{
    const struct prune_options *options = tree->pruning->options;

    return (double)task_overlap_ns(task, options->start_ns, options->end_ns);
}

/* `own_ns` is its time that no child accounts for. */
static double weight_of(const struct tree *tree, const struct task *task, double own_ns)
{
    if (task->kind != TASK_PROCESS || !known(task->cpu_ns) || task_duration_ns(task) == 0)
        return own_ns;

    double cpu_share = (double)task->cpu_ns / (double)task_duration_ns(task);
    if (!(task->flags & TASK_FINISHED) && cpu_share < IDLE_CPU_SHARE)
        return 0;
    return MAX(cpu_share * visible_ns(tree, task), own_ns * WAITING_WEIGHT);
}

static void weigh(struct tree *tree)
{
    const struct run *run = tree->pruning->run;

    /* Children come first, and leave their time in their parent's weight. */
    for (size_t id = run->tasks.count; id-- > 0;) {
        const struct task *task = &run->tasks.items[id];
        double duration_ns = visible_ns(tree, task);
        struct member *member = &tree->members[id];

        member->weight = weight_of(tree, task, MAX(0, duration_ns - member->weight));
        if (task->parent != NO_ID && !task_is_traced(task))
            tree->members[task->parent].weight += duration_ns;
    }
}

static uint32_t owner_of(const struct tree *tree, const struct task *task)
{
    uint32_t rank = run_enclosing_track(tree->pruning->run, task->track, TRACK_TREE);

    if (!tree->by_owner)
        return NO_ID;
    return rank != NO_ID ? rank : run_enclosing_track(tree->pruning->run, task->track, TRACK_HOST);
}

static int join_family(struct tree *tree, struct map *by_likeness, uint32_t id)
{
    const struct task *task = &tree->pruning->run->tasks.items[id];
    struct member *member = &tree->members[id];
    struct family fresh = {.parent = member->family,
                           .owner = owner_of(tree, task),
                           .start_ns = task->start_ns,
                           .alone = member->alone || tree->pruning->options->keep_all};
    uint64_t key = hash_number(map_pair_key(fresh.parent, fresh.owner)) ^
                   hash_number(map_pointer_key(prune_likeness(task)) + task->kind);
    uint64_t next = tree->families.count;
    uint64_t *index = fresh.alone ? &next : map_ensure(by_likeness, key, next);

    if (!index || (*index == next && !ARRAY_PUSH(&tree->families, fresh)))
        return -ENOMEM;
    struct family *family = &tree->families.items[*index];
    member->family = (uint32_t)*index;
    family->count++;
    family->is_remainder = task->kind == TASK_BUILD_STEP && family->count > 1;
    family->weight += member->weight;
    family->duration_ns += visible_ns(tree, task);
    family->start_ns = MIN(family->start_ns, task->start_ns);
    return 0;
}

/* A family always comes after its parent. */
static int form_families(struct tree *tree)
{
    const struct run *run = tree->pruning->run;
    struct map by_likeness = {0};
    int rc = 0;

    tree->families.count = 0;
    for (uint32_t id = 0; id < run->tasks.count && rc == 0; id++) {
        uint32_t parent = run->tasks.items[id].parent;
        tree->members[id].family = parent == NO_ID ? NO_ID : tree->members[parent].family;
        if (is_offered(tree, id))
            rc = join_family(tree, &by_likeness, id);
    }
    map_free(&by_likeness);
    return rc;
}

static bool is_outlier(const struct tree *tree, uint32_t id)
{
    const struct member *member = &tree->members[id];
    const struct family *family = &tree->families.items[member->family];

    return member->weight >= OUTLIER_SHARE * tree->span_ns &&
           member->weight >= OUTLIER_FACTOR * family->weight / family->count;
}

static int single_out(struct tree *tree)
{
    const struct prune_options *options = tree->pruning->options;
    const struct run *run = tree->pruning->run;
    static const size_t most[] = {MOST_FAILURES, MOST_LONG_STEPS, MOST_OUTLIERS};
    ranking lists[COUNT_OF(most)] = {0}, *failures = lists, *steps = lists + 1, *others = lists + 2;
    bool pushed = true;

    for (uint32_t id = 0; id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        struct ranked entry = {tree->members[id].weight, id};
        double duration_ns = visible_ns(tree, task);

        if (!is_offered(tree, id))
            continue;
        /* A configure script's hundreds of brief, failed probes are no news. */
        if (task_failed(task) &&
            (task->kind == TASK_BUILD_STEP || duration_ns >= OUTLIER_SHARE * tree->span_ns))
            pushed &= ARRAY_PUSH(failures, (struct ranked){duration_ns, id});
        else if (task->kind == TASK_BUILD_STEP)
            pushed &= ARRAY_PUSH(steps, entry);
        else if (is_outlier(tree, id))
            pushed &= ARRAY_PUSH(others, entry);
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        keep_heaviest(&lists[i], most[i]);
        ARRAY_EACH(entry, &lists[i])
            tree->members[entry->id].alone = true;
        ARRAY_FREE(&lists[i]);
    }
    for (size_t i = 0; i < options->pinned_count; i++)
        tree->members[options->pinned[i]].alone = true;
    return pushed ? 0 : -ENOMEM;
}

static int choose_families(struct tree *tree)
{
    ranking candidates = {0};
    size_t shown = 0;

    if (!ARRAY_RESERVE(&candidates, tree->families.count))
        return -ENOMEM;
    for (uint32_t i = 0; i < tree->families.count; i++) {
        struct family *family = &tree->families.items[i];
        family->shown = family->alone;
        shown += family->shown;
        if (!family->shown && family->duration_ns >= BRIEF_SHARE * tree->span_ns &&
            family->weight >= BRIEF_SHARE * WAITING_WEIGHT * tree->span_ns)
            candidates.items[candidates.count++] = (struct ranked){family->weight, i};
    }
    keep_heaviest(&candidates, MOST_ROWS - MIN(shown, MOST_ROWS * 3 / 4));
    ARRAY_EACH(entry, &candidates)
        tree->families.items[entry->id].shown = true;
    ARRAY_FREE(&candidates);
    return 0;
}

/* Shows the roots and forks above what is shown. A mere link in a chain stays hidden. */
static void connect_families(struct tree *tree)
{
    struct family *families = tree->families.items;

    for (size_t i = tree->families.count; i-- > 0;) {
        struct family *family = &families[i];
        family->shown |= family->branches > (family->parent == NO_ID ? 0 : 1);
        family->size += family->shown;
        if (family->parent == NO_ID)
            continue;
        families[family->parent].branches += family->size > 0;
        families[family->parent].size += family->size;
    }
    ARRAY_EACH(family, &tree->families)
        if (family->parent != NO_ID && !families[family->parent].shown)
            family->parent = families[family->parent].parent;
}

/* Roots first, then the children of each family in turn. */
static int by_parent(const void *left, const void *right, void *families)
{
    const struct family *a = (const struct family *)families + *(const uint32_t *)left;
    const struct family *b = (const struct family *)families + *(const uint32_t *)right;

    if (a->parent != b->parent)
        return COMPARE(a->parent + 1, b->parent + 1);
    if (a->owner != b->owner)
        return COMPARE(a->owner, b->owner);
    return a->is_remainder != b->is_remainder ? COMPARE(a->is_remainder, b->is_remainder)
                                              : COMPARE(a->start_ns, b->start_ns);
}

/* Makes room for a root's whole subtree, after a heading if its owner is a new one. */
static int place_root(struct rows *rows, struct family *root, uint32_t *owner)
{
    if (!ARRAY_RESERVE(&rows->list, rows->list.count + root->size + 1))
        return -ENOMEM;
    if (root->owner != *owner)
        rows->list.items[rows->list.count++] = (struct row){ROW_HEADING, .track = root->owner};
    *owner = root->owner;
    root->row = (uint32_t)rows->list.count;
    rows->list.count += root->size;
    return 0;
}

static int place_families(struct tree *tree)
{
    struct family *families = tree->families.items;
    struct rows *rows = tree->pruning->rows;
    id_array order = {0};
    uint32_t owner = NO_ID;

    if (!ARRAY_RESERVE(&order, tree->families.count))
        return -ENOMEM;
    for (uint32_t i = 0; i < tree->families.count; i++)
        if (families[i].shown)
            order.items[order.count++] = i;
    int rc = array_sort_stable(order.items, order.count, sizeof(uint32_t), by_parent, families);
    for (size_t i = 0; i < order.count && rc == 0; i++) {
        struct family *family = &families[order.items[i]];
        if (family->parent != NO_ID) {
            family->row = families[family->parent].next;
            family->depth = families[family->parent].depth + 1;
            families[family->parent].next += family->size;
        } else if (place_root(rows, family, &owner) < 0) {
            rc = -ENOMEM;
            break;
        }
        family->next = family->row + 1;
        rows->list.items[family->row] = (struct row){ROW_TASKS, family->depth, family->owner};
    }
    ARRAY_FREE(&order);
    return rc;
}

static int build_tree(struct tree *tree)
{
    int rc = 0;

    if (!tree->pruning->options->keep_all) {
        weigh(tree);
        rc = form_families(tree);
        if (rc == 0)
            rc = single_out(tree);
    }
    if (rc == 0)
        rc = form_families(tree);
    if (rc == 0)
        rc = choose_families(tree);
    if (rc < 0)
        return rc;
    connect_families(tree);
    return place_families(tree);
}

int prune_tree(const struct pruning *pruning)
{
    const struct run *run = pruning->run;
    const struct prune_options *options = pruning->options;
    size_t ranks = run->tree_outcomes.count;
    struct tree tree = {.pruning = pruning,
                        .members = calloc(run->tasks.count + 1, sizeof(struct member)),
                        .span_ns = (double)(options->end_ns - options->start_ns),
                        .by_owner = ranks > 1 && (ranks <= MOST_HEADINGS || options->keep_all)};
    int rc = tree.members ? build_tree(&tree) : -ENOMEM;

    for (uint32_t id = 0; id < run->tasks.count && rc == 0; id++)
        if (is_offered(&tree, id) && tree.families.items[tree.members[id].family].shown)
            pruning->row_of[id] = tree.families.items[tree.members[id].family].row;
    ARRAY_FREE(&tree.families);
    free(tree.members);
    return rc;
}
