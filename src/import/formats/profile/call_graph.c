#include "import/formats/profile/call_graph.h"

enum {
    FINEST_SHARES = 20000, /* time below one such part of the whole follows the heaviest callers */
    DEEPEST_SHARED = 200,
};

struct function {
    size_t next_out;         /* among the calls, while they are by caller */
    size_t first_in, end_in; /* and while they are by callee */
    uint32_t rank;           /* above that of all that it calls, recursion apart; 0 if unseen */
    uint32_t heaviest_stack;
    double inclusive_ns[2]; /* of the calls that are no recursion, and of those through others */
};

struct graph {
    const calls_array *all;
    struct function *functions;
    id_array by_rank;
    struct stack_sink *sink;
    uint32_t wall;
    int64_t smallest_ns;
    uint32_t path[DEEPEST_SHARED + 1]; /* frames, innermost first */
    struct error *err;
};

/* Calls from outside come first, as NO_ID wraps to zero. */
static int by_caller(const void *a, const void *b)
{
    const struct calls *left = a, *right = b;

    if (left->caller != right->caller)
        return COMPARE(left->caller + 1U, right->caller + 1U);
    return left->inclusive_ns != right->inclusive_ns
               ? COMPARE(right->inclusive_ns, left->inclusive_ns)
               : COMPARE(left->callee, right->callee);
}

static int by_callee(const void *a, const void *b)
{
    const struct calls *left = a, *right = b;

    if (left->callee != right->callee)
        return COMPARE(left->callee, right->callee);
    return left->inclusive_ns != right->inclusive_ns
               ? COMPARE(right->inclusive_ns, left->inclusive_ns)
               : COMPARE(left->caller, right->caller);
}

/* Depth first, so that only a call that closes a cycle goes to a function of no lower rank. */
static bool rank_from(struct graph *graph, uint32_t root, id_array *open)
{
    const calls_array *all = graph->all;
    bool fine = graph->functions[root].rank != 0 || ARRAY_PUSH(open, root);

    while (fine && open->count > 0) {
        uint32_t id = open->items[open->count - 1];
        struct function *function = &graph->functions[id];
        size_t next = function->next_out++;

        function->rank = NO_ID;
        if (next >= all->count || all->items[next].caller != id) {
            open->count--;
            fine = ARRAY_PUSH(&graph->by_rank, id);
            function->rank = (uint32_t)graph->by_rank.count;
        } else if (graph->functions[all->items[next].callee].rank == 0) {
            fine = ARRAY_PUSH(open, all->items[next].callee);
        }
    }
    return fine;
}

static bool rank_functions(struct graph *graph, calls_array *all)
{
    id_array open = {0};
    bool fine = true;

    ARRAY_SORT(all, by_caller);
    for (size_t i = all->count; i-- > 0;)
        if (all->items[i].caller != NO_ID)
            graph->functions[all->items[i].caller].next_out = i;
    ARRAY_EACH(calls, all)
        fine =
            fine && rank_from(graph, calls->caller == NO_ID ? calls->callee : calls->caller, &open);
    ARRAY_FREE(&open);
    return fine;
}

static bool is_recursion(const struct graph *graph, const struct calls *calls)
{
    return calls->caller != NO_ID &&
           graph->functions[calls->caller].rank <= graph->functions[calls->callee].rank;
}

static uint32_t heaviest_stack(const struct graph *graph, uint32_t function)
{
    return function == NO_ID ? NO_ID : graph->functions[function].heaviest_stack;
}

/*
 * `exec` runs the script, and inside that every imported module. Of a function that is recursive
 * like this, the calls that do not fit into its outermost call's time belong to the inner ones.
 */
static void find_nested_calls(struct graph *graph, calls_array *all)
{
    double room_ns = 0;

    ARRAY_EACH(calls, all)
        if (calls->caller != calls->callee)
            graph->functions[calls->callee].inclusive_ns[is_recursion(graph, calls)] +=
                (double)calls->inclusive_ns;
    ARRAY_EACH(calls, all) {
        if (calls->caller == NO_ID)
            continue;
        const struct function *caller = &graph->functions[calls->caller];

        if (calls == all->items || calls[-1].caller != calls->caller)
            room_ns = caller->inclusive_ns[false];
        if (calls->caller == calls->callee)
            continue;
        calls->is_nested =
            caller->inclusive_ns[true] > 0 && room_ns < (double)calls->inclusive_ns / 2;
        room_ns -= (double)calls->inclusive_ns;
    }
}

static void find_callers(struct graph *graph, calls_array *all)
{
    ARRAY_SORT(all, by_callee);
    for (size_t i = all->count; i-- > 0;) {
        struct function *callee = &graph->functions[all->items[i].callee];

        callee->first_in = i;
        callee->end_in = MAX(callee->end_in, i + 1);
    }
    for (size_t rank = graph->by_rank.count; rank-- > 0;) {
        uint32_t id = graph->by_rank.items[rank];
        struct function *function = &graph->functions[id];
        size_t i = function->first_in;

        while (i < function->end_in && is_recursion(graph, &all->items[i]))
            i++;
        function->heaviest_stack = writer_stack(
            graph->sink->out,
            heaviest_stack(graph, i < function->end_in ? all->items[i].caller : NO_ID), id);
    }
}

static int write_path(struct graph *graph, size_t depth, uint32_t stack, int64_t weight_ns)
{
    while (depth-- > 0)
        stack = writer_stack(graph->sink->out, stack, graph->path[depth]);
    struct stack_sample sample = {UNKNOWN, 0, weight_ns, stack, graph->wall, NO_ID, NULL};

    return sink_write(graph->sink, UNKNOWN, sample, graph->err);
}

static bool is_on_path(const struct graph *graph, size_t depth, uint32_t id)
{
    while (depth > 0 && graph->path[depth - 1] != id)
        depth--;
    return depth > 0;
}

/* Shares out the time of the path's first `depth` frames among the callers of their caller. */
static int share_out(struct graph *graph, size_t depth, const struct calls *last, int64_t weight_ns)
{
    uint32_t id = last->caller;
    const struct function *function = id == NO_ID ? NULL : &graph->functions[id];
    bool is_nested = last->is_nested && !is_on_path(graph, depth, id);
    int64_t left_ns = weight_ns;
    int rc = 0;

    if (!function || depth == DEEPEST_SHARED || !(function->inclusive_ns[is_nested] > 0))
        return write_path(graph, depth, heaviest_stack(graph, id), weight_ns);
    for (size_t i = function->first_in; rc == 0 && i < function->end_in; i++) {
        const struct calls *calls = &graph->all->items[i];
        double share = fmin((double)calls->inclusive_ns / function->inclusive_ns[is_nested], 1);
        int64_t part_ns = MIN(left_ns, known_from_double((double)weight_ns * share));

        if (part_ns < graph->smallest_ns)
            break;
        if (is_recursion(graph, calls) != is_nested || calls->caller == id)
            continue;
        graph->path[depth] = id;
        rc = share_out(graph, depth + 1, calls, part_ns);
        left_ns -= part_ns;
    }
    return rc < 0 || left_ns == 0 ? rc
                                  : write_path(graph, depth, function->heaviest_stack, left_ns);
}

static int write_samples(struct graph *graph)
{
    struct run_writer *out = graph->sink->out;
    int64_t total_ns = 0;
    int rc = 0;

    ARRAY_EACH(calls, graph->all)
        total_ns = known_sum(total_ns, calls->self_ns);
    graph->smallest_ns = total_ns / FINEST_SHARES + 1;
    for (size_t i = 0; rc == 0 && i < graph->all->count; i++) {
        const struct calls *calls = &graph->all->items[i];
        uint32_t stack = writer_stack(out, heaviest_stack(graph, calls->caller), calls->callee);

        graph->wall = writer_event(out, "wall", "nanoseconds");
        graph->path[0] = calls->callee;
        rc = sink_write(
            graph->sink, UNKNOWN,
            sink_blank_sample(writer_event(out, "calls", "count"), stack, calls->count, 1),
            graph->err);
        if (rc == 0 && calls->self_ns > 0)
            rc = share_out(graph, 1, calls, calls->self_ns);
    }
    return rc;
}

int call_graph_write(calls_array *all, size_t frames, struct stack_sink *sink, struct error *err)
{
    struct graph graph = {all, calloc(frames + 1, sizeof(struct function)), .sink = sink,
                          .err = err};
    int rc = graph.functions && rank_functions(&graph, all) ? 0 : error_no_memory(err);

    if (rc == 0) {
        find_nested_calls(&graph, all);
        find_callers(&graph, all);
        rc = write_samples(&graph);
    }
    free(graph.functions);
    ARRAY_FREE(&graph.by_rank);
    return rc;
}
