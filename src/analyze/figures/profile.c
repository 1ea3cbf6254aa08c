#include "analyze/figures/profile.h"

#include <string.h>

struct profile_filter profile_whole(const struct run *run)
{
    struct profile_filter filter = profile_between(run->outcome.start_ns, run->outcome.end_ns);

    filter.takes_untimed = true;
    return filter;
}

struct profile_filter profile_between(int64_t from_ns, int64_t to_ns)
{
    return (struct profile_filter){.from_ns = from_ns, .to_ns = to_ns, .task = NO_ID};
}

static void add_amount(struct profile_amount *sum, struct profile_amount more)
{
    sum->count = known_sum(sum->count, more.count);
    sum->weight = known_sum(sum->weight, more.weight);
}

/* The tree while it grows: parents come first, but in no other order. */
struct grower {
    const struct run *run;
    struct call_tree tree;
    struct map root_by_program;
    struct map node_by_stack; /* keyed by the program's node and the stack */
    ARRAY(uint32_t) path;
};

static uint32_t add_node(struct grower *grower, struct call_node node)
{
    if (grower->tree.nodes.count >= NO_ID || !ARRAY_PUSH(&grower->tree.nodes, node))
        return NO_ID;
    return (uint32_t)grower->tree.nodes.count - 1;
}

static uint32_t program_node(struct grower *grower, const char *program)
{
    uint64_t *id = map_ensure(&grower->root_by_program, map_pointer_key(program), NO_ID);
    struct call_node node = {.name = program, .program = program, .frame = NO_ID, .parent = NO_ID};

    if (id && *id == NO_ID)
        *id = add_node(grower, node);
    return id ? (uint32_t)*id : NO_ID;
}

/* The node of a stack, added with its callers if it is new. NO_ID if memory ran out. */
static uint32_t stack_node(struct grower *grower, const char *program, uint32_t stack)
{
    const struct stack *stacks = grower->run->stacks.items;
    uint32_t root = program ? program_node(grower, program) : NO_ID, node = root;

    if (program && root == NO_ID)
        return NO_ID;
    for (; stack != NO_ID; stack = stacks[stack].caller) {
        const uint64_t *found = map_find(&grower->node_by_stack, map_pair_key(root, stack));
        if (found) {
            node = (uint32_t)*found;
            break;
        }
        if (!ARRAY_PUSH(&grower->path, stack))
            return NO_ID;
    }
    while (grower->path.count > 0) {
        stack = grower->path.items[--grower->path.count];
        const struct frame *frame = &grower->run->frames.items[stacks[stack].frame];
        node = add_node(grower, (struct call_node){frame->function, frame->module, program,
                                                   stacks[stack].frame, node});
        if (node == NO_ID || !map_put(&grower->node_by_stack, map_pair_key(root, stack), node))
            return NO_ID;
    }
    return node;
}

/* For each task, whether its samples count. */
static bool *choose_tasks(const struct run *run, struct profile_filter filter)
{
    bool *chosen = calloc(run->tasks.count + 1, sizeof(*chosen));

    for (size_t id = filter.task; chosen && id < run->tasks.count; id++) {
        uint32_t parent = run->tasks.items[id].parent;
        chosen[id] =
            id == filter.task || (filter.with_descendants && parent != NO_ID && chosen[parent]);
    }
    return chosen;
}

bool profile_takes(const struct profile_filter *filter, const struct stack_sample *sample)
{
    if (sample->event != filter->event || (sample->count == 0 && sample->weight == 0))
        return false;
    if (!known(sample->time_ns))
        return filter->takes_untimed;
    return sample->time_ns >= filter->from_ns && sample->time_ns <= filter->to_ns;
}

bool profile_has_unit(const struct run *run, const char *unit)
{
    return run->events.count > 0 && run->events.items[0].unit &&
           strcmp(run->events.items[0].unit, unit) == 0;
}

static int grow(struct grower *grower, struct profile_filter filter, bool by_program)
{
    bool *chosen = filter.task == NO_ID ? NULL : choose_tasks(grower->run, filter);
    int rc = 0;

    if (filter.task != NO_ID && !chosen)
        return -ENOMEM;
    ARRAY_EACH(sample, &grower->run->stack_samples) {
        if (!profile_takes(&filter, sample) ||
            (chosen && (sample->task == NO_ID || !chosen[sample->task])))
            continue;
        uint32_t node = stack_node(grower, by_program ? sample->program : NULL, sample->stack);
        if (node == NO_ID || !grower->tree.nodes.items) {
            rc = -ENOMEM;
            break;
        }
        add_amount(&grower->tree.nodes.items[node].self,
                   (struct profile_amount){sample->count, sample->weight});
    }
    free(chosen);
    return rc;
}

static int compare_texts(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a ? a : "", b ? b : "");
}

/* Roots first, as NO_ID wraps to zero, and then each parent's children together. */
static int compare_siblings(const void *left, const void *right)
{
    const struct call_node *a = *(const struct call_node *const *)left;
    const struct call_node *b = *(const struct call_node *const *)right;
    int order = COMPARE(a->parent + 1U, b->parent + 1U);

    order = order ? order : compare_texts(a->name, b->name);
    order = order ? order : compare_texts(a->module, b->module);
    return order ? order : COMPARE(a, b);
}

/* Sets each node's inclusive amount, and its `end` to the number of its descendants. */
static void add_upwards(struct call_tree *tree)
{
    for (size_t id = tree->nodes.count; id-- > 0;) {
        struct call_node *node = &tree->nodes.items[id];
        add_amount(&node->inclusive, node->self);
        add_amount(&tree->total, node->self);
        if (node->parent != NO_ID) {
            add_amount(&tree->nodes.items[node->parent].inclusive, node->inclusive);
            tree->nodes.items[node->parent].end += node->end + 1;
        }
    }
}

/* Copies the nodes to their final places. `sorted` reaches a parent before its children. */
static void place(struct call_tree *tree, struct call_node *const *sorted, uint32_t *places,
                  struct call_node *placed)
{
    uint32_t next = 0;
    int64_t offset = 0;

    for (size_t i = 0; i < tree->nodes.count; i++) {
        struct call_node node = *sorted[i];
        if (node.parent != NO_ID) {
            const struct call_node *parent = &placed[places[node.parent]];
            if (i == 0 || sorted[i - 1]->parent != node.parent) {
                next = places[node.parent] + 1;
                offset = parent->offset;
            }
            node.parent = places[node.parent];
            node.depth = parent->depth + 1;
        }
        node.offset = offset;
        node.end += next + 1;
        places[sorted[i] - tree->nodes.items] = next;
        placed[next] = node;
        next = node.end;
        offset = known_sum(offset, node.inclusive.weight);
        tree->levels = MAX(tree->levels, node.depth + 1);
    }
}

static int arrange(struct call_tree *tree)
{
    size_t count = tree->nodes.count;
    struct call_node **sorted = calloc(count + 1, sizeof(*sorted));
    struct call_node *placed = calloc(count + 1, sizeof(*placed));
    uint32_t *places = calloc(count + 1, sizeof(*places));
    int rc = sorted && placed && places ? 0 : -ENOMEM;

    if (rc == 0) {
        add_upwards(tree);
        for (size_t id = 0; id < count; id++)
            sorted[id] = &tree->nodes.items[id];
        qsort(sorted, count, sizeof(*sorted), compare_siblings);
        place(tree, sorted, places, placed);
        free(tree->nodes.items);
        tree->nodes.items = placed;
        tree->nodes.capacity = count;
    } else {
        free(placed);
    }
    free(sorted);
    free(places);
    return rc;
}

int call_tree_build(const struct run *run, struct profile_filter filter, bool by_program,
                    struct call_tree *out)
{
    struct grower grower = {.run = run};
    int rc = grow(&grower, filter, by_program);

    grower.tree.program_count = grower.root_by_program.count;
    map_free(&grower.root_by_program);
    map_free(&grower.node_by_stack);
    ARRAY_FREE(&grower.path);
    if (rc == 0)
        rc = arrange(&grower.tree);
    if (rc < 0)
        call_tree_free(&grower.tree);
    *out = grower.tree;
    return rc;
}

void call_tree_free(struct call_tree *tree)
{
    ARRAY_FREE(&tree->nodes);
    *tree = (struct call_tree){0};
}

/* What is kept for each frame while the tree is walked, one program after another. */
struct tally {
    size_t position;        /* in the list of functions, plus one */
    uint32_t covered_until; /* nodes before this one lie under a call that was counted */
    const char *program;
    int64_t program_weight, best_weight;
};

static void count_call(struct profile_function *function, struct tally *tally,
                       const struct call_node *node)
{
    tally->covered_until = node->end;
    add_amount(&function->inclusive, node->inclusive);
    if (!node->program)
        return;
    if (tally->program != node->program) {
        tally->program = node->program;
        tally->program_weight = 0;
        function->program_count++;
    }
    tally->program_weight = known_sum(tally->program_weight, node->inclusive.weight);
    if (!function->program || tally->program_weight > tally->best_weight) {
        tally->best_weight = tally->program_weight;
        function->program = node->program;
    }
}

static int tally_functions(const struct call_tree *tree, struct tally *tallies, struct profile *out)
{
    for (uint32_t id = 0; id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        if (node->frame == NO_ID)
            continue;
        struct tally *tally = &tallies[node->frame];
        if (tally->position == 0) {
            struct profile_function blank = {node->name, node->module, .frame = node->frame,
                                             .calls = UNKNOWN};
            if (!ARRAY_PUSH(&out->functions, blank))
                return -ENOMEM;
            tally->position = out->functions.count;
        }
        struct profile_function *function = &out->functions.items[tally->position - 1];
        add_amount(&function->self, node->self);
        if (id >= tally->covered_until)
            count_call(function, tally, node);
    }
    return 0;
}

static void count_calls(const struct run *run, const struct tally *tallies, struct profile *out)
{
    uint32_t event = 0;

    while (event < run->events.count && strcmp(run->events.items[event].name, "calls") != 0)
        event++;
    for (size_t i = 0; event < run->events.count && i < run->stack_samples.count; i++) {
        const struct stack_sample *sample = &run->stack_samples.items[i];
        size_t position = tallies[run->stacks.items[sample->stack].frame].position;

        if (sample->event == event && sample->count > 0 && position > 0)
            out->functions.items[position - 1].calls =
                known_sum(out->functions.items[position - 1].calls, sample->count);
    }
}

static int compare_functions(const void *left, const void *right)
{
    const struct profile_function *a = left, *b = right;
    int order = COMPARE(b->self.weight, a->self.weight);

    order = order ? order : COMPARE(b->inclusive.weight, a->inclusive.weight);
    order = order ? order : compare_texts(a->name, b->name);
    return order ? order : COMPARE(a->frame, b->frame);
}

int profile_functions(const struct run *run, struct profile_filter filter, struct profile *out)
{
    struct tally *tallies = calloc(run->frames.count + 1, sizeof(*tallies));
    struct call_tree tree = {0};
    int rc = tallies ? call_tree_build(run, filter, true, &tree) : -ENOMEM;

    *out = (struct profile){.total = tree.total};
    if (rc == 0)
        rc = tally_functions(&tree, tallies, out);
    if (rc == 0) {
        count_calls(run, tallies, out);
        ARRAY_SORT(&out->functions, compare_functions);
    } else {
        profile_free(out);
    }
    call_tree_free(&tree);
    free(tallies);
    return rc;
}

void profile_free(struct profile *profile)
{
    ARRAY_FREE(&profile->functions);
    *profile = (struct profile){0};
}
