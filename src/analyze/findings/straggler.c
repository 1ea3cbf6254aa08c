/*
 * Each rule charges ranks with time that all the others spent waiting for them. A rank is named
 * only if its charge is large and stands alone, since most MPI libraries spin while they wait, and
 * so leave little trace.
 */
#include <string.h>

#include "analyze/findings/rank_waits.h"
#include "analyze/findings/rules.h"

#define MIN_WAIT_NS (250 * NS_PER_MS)
#define MIN_WAIT_SHARE 0.1
#define BUSY_CORES 0.6
#define IDLE_CORES 0.2
/* Ranks that share cores are sampled unevenly, so a smaller margin means nothing. */
#define LEAST_MARGIN 0.25

enum {
    SLICES = 200,     /* of the run, in which CPU use is compared */
    MIN_SAMPLES = 20, /* of a rank, for its profile to count */
};

struct rank {
    const struct outcome *outcome;
    int64_t charge_ns;
    int64_t from_ns, to_ns;   /* the span of the charge */
    int64_t left_ns, here_ns; /* when it reached the last common mark, and this one */
    uint32_t task;            /* its main process, or NO_ID */
    double communication;     /* its share of a stretch in that, or NaN */
};

struct job {
    const struct evidence *evidence;
    const struct run *run;
    ARRAY(struct rank) ranks;
    struct map rank_by_tree;
    int64_t waits; /* how many times a charge was made */
};

static void charge(struct job *job, struct rank *rank, int64_t from_ns, int64_t to_ns)
{
    if (to_ns <= from_ns)
        return;
    rank->from_ns = rank->charge_ns ? MIN(rank->from_ns, from_ns) : from_ns;
    rank->to_ns = rank->charge_ns ? MAX(rank->to_ns, to_ns) : to_ns;
    rank->charge_ns = known_sum(rank->charge_ns, to_ns - from_ns);
    job->waits++;
}

/* The rank whose charge stands out. NULL if there is none. */
static struct rank *verdict(struct job *job)
{
    struct rank *worst = job->ranks.items;
    int64_t second_ns = 0;

    ARRAY_EACH(rank, &job->ranks)
        if (rank->charge_ns > worst->charge_ns)
            worst = rank;
    ARRAY_EACH(rank, &job->ranks)
        if (rank != worst)
            second_ns = MAX(second_ns, rank->charge_ns);
    if (worst->charge_ns >= MIN_WAIT_NS && worst->charge_ns / 2 >= second_ns &&
        (double)worst->charge_ns >= MIN_WAIT_SHARE * (double)run_duration_ns(job->run))
        return worst;
    return NULL;
}

static struct rank *rank_of(const struct job *job, uint32_t track)
{
    const uint64_t *index =
        map_find(&job->rank_by_tree, run_enclosing_track(job->run, track, TRACK_TREE));

    return index ? &job->ranks.items[*index] : NULL;
}

/*
 * Charges the last rank to arrive with its lead over the one before it, but no more than it lost
 * since the previous meeting point: a clock that is ahead makes a rank late without making it slow.
 */
static void meet(struct job *job)
{
    struct rank *last = job->ranks.items;
    int64_t lead_ns = INT64_MAX;

    ARRAY_EACH(rank, &job->ranks)
        if (rank->here_ns > last->here_ns)
            last = rank;
    ARRAY_EACH(rank, &job->ranks) {
        int64_t lost_ns = known_sum(last->here_ns - last->left_ns, rank->left_ns - rank->here_ns);
        if (rank != last)
            lead_ns = MIN(lead_ns, MIN(last->here_ns - rank->here_ns, MAX(lost_ns, 0)));
    }
    charge(job, last, last->here_ns - lead_ns, last->here_ns);
    ARRAY_EACH(rank, &job->ranks)
        rank->left_ns = rank->here_ns;
}

/* The n-th time that a rank reached a mark of some name. */
struct arrival {
    uint64_t point; /* the name and n, numbered in the order in which they were first reached */
    struct rank *rank;
    int64_t time_ns;
};

typedef ARRAY(struct arrival) arrival_array;

static int by_point(const void *a, const void *b)
{
    return COMPARE(((const struct arrival *)a)->point, ((const struct arrival *)b)->point);
}

static bool list_arrivals(const struct job *job, arrival_array *arrivals)
{
    struct map names = {0}, visits = {0}, points = {0};
    bool fits = true;

    ARRAY_EACH(mark, &job->run->marks) {
        struct rank *rank = rank_of(job, mark->track);
        if (!rank)
            continue;
        uint64_t *name = map_ensure(&names, map_pointer_key(mark->name), names.count);
        uint64_t *visit =
            name ? map_ensure(&visits, map_pair_key((uint32_t)*name, rank->outcome->track), 0)
                 : NULL;
        uint64_t *point =
            visit ? map_ensure(&points, map_pair_key((uint32_t)*name, (uint32_t)++ * visit),
                               points.count)
                  : NULL;
        fits = fits && point && ARRAY_PUSH(arrivals, (struct arrival){*point, rank, mark->time_ns});
    }
    map_free(&names);
    map_free(&visits);
    map_free(&points);
    ARRAY_SORT(arrivals, by_point);
    return fits;
}

/* The meeting points are the marks that every rank made, and the end. */
static int charge_late_arrivals(struct job *job)
{
    arrival_array arrivals = {0};
    bool fits = list_arrivals(job, &arrivals);
    size_t present = 0;

    ARRAY_EACH(arrival, &arrivals) {
        present =
            arrival != arrivals.items && arrival[-1].point == arrival->point ? present + 1 : 1;
        arrival->rank->here_ns = arrival->time_ns;
        if (present == job->ranks.count)
            meet(job);
    }
    ARRAY_EACH(rank, &job->ranks)
        rank->here_ns = rank->outcome->end_ns;
    meet(job);
    ARRAY_FREE(&arrivals);
    return fits ? 0 : -ENOMEM;
}

/* Sets each rank's share of communication between two times, from the profile. */
static int measure_by_profile(struct job *job, int64_t from_ns, int64_t to_ns)
{
    const struct run *run = job->run;
    bool *communicates = stacks_in_communication(run);
    int64_t(*counts)[2] = calloc(job->ranks.count, sizeof(*counts));

    ARRAY_EACH(sample, &run->stack_samples) {
        struct rank *rank =
            sample->task == NO_ID ? NULL : rank_of(job, run->tasks.items[sample->task].track);
        if (!communicates || !counts || !rank ||
            (known(sample->time_ns) && (sample->time_ns < from_ns || sample->time_ns > to_ns)))
            continue;
        int64_t *count = &counts[rank - job->ranks.items][communicates[sample->stack]];
        *count = known_sum(*count, sample->count);
    }
    for (size_t i = 0; counts && i < job->ranks.count; i++) {
        int64_t all = known_sum(counts[i][0], counts[i][1]);
        job->ranks.items[i].communication =
            all >= MIN_SAMPLES ? (double)counts[i][1] / (double)all : NAN;
    }
    int rc = communicates && counts ? 0 : -ENOMEM;
    free(communicates);
    free(counts);
    return rc;
}

static void measure_by_python(struct job *job, int64_t from_ns, int64_t to_ns)
{
    ARRAY_EACH(rank, &job->ranks)
        rank->communication = python_communication_share(job->evidence, rank->task, from_ns, to_ns);
}

/* Stacks see through spinning: the straggler is the one rank that communicates little. */
static void charge_least_communication(struct job *job)
{
    struct rank *least = job->ranks.items;
    double margin = 1;

    ARRAY_EACH(rank, &job->ranks) {
        if (isnan(rank->communication))
            return;
        if (rank->communication < least->communication)
            least = rank;
    }
    ARRAY_EACH(rank, &job->ranks)
        if (rank != least)
            margin = fmin(margin, rank->communication - least->communication);
    const struct outcome *span = least->outcome;
    if (margin >= LEAST_MARGIN)
        charge(job, least, span->end_ns - llround(margin * (double)(span->end_ns - span->start_ns)),
               span->end_ns);
    least->from_ns = span->start_ns;
}

static int charge_by_profile(struct job *job)
{
    int rc = measure_by_profile(job, INT64_MIN, INT64_MAX);

    if (rc == 0)
        charge_least_communication(job);
    return rc;
}

static int charge_by_python(struct job *job)
{
    measure_by_python(job, job->run->outcome.start_ns, job->run->outcome.end_ns);
    charge_least_communication(job);
    return 0;
}

static bool communicates_more(const struct job *job, const struct rank *accused)
{
    ARRAY_EACH(rank, &job->ranks)
        if (accused->communication >= 0.5 &&
            !(rank->communication > accused->communication - LEAST_MARGIN))
            return true;
    return false;
}

/* A rank that was in an exchange, while another was not, was waiting and not holding them up. */
static bool only_waited(struct job *job, const struct rank *accused)
{
    measure_by_python(job, accused->from_ns, accused->to_ns);
    return communicates_more(job, accused) ||
           (measure_by_profile(job, accused->from_ns, accused->to_ns) == 0 &&
            communicates_more(job, accused));
}

/* Of two ranks, the busy one may be spinning for the idle one, unless waits are known to block. */
static bool idle_means_waiting(const struct job *job)
{
    const char *launcher = run_fact(job->run, NO_ID, FACT_LAUNCHER);
    const char *waits = run_fact(job->run, job->ranks.items->outcome->track, FACT_WAITS);

    /* MPI spins, so its idle ranks wait for something else, unless their waits say otherwise. */
    if (launcher && (strcmp(launcher, "openmpi") == 0 || strcmp(launcher, "pmi") == 0) &&
        !(waits && strcmp(waits, "1") == 0))
        return false;
    return job->ranks.count > 2 || (launcher && strcmp(launcher, "torchrun") == 0 &&
                                    run_find_track(job->run, TRACK_GPU, 0) == NO_ID);
}

/* Charges a rank with the slices in which it worked while all the others were alive and idle. */
static int charge_lone_work(struct job *job)
{
    const struct outcome *whole = &job->run->outcome;
    struct curve_stats cores[SLICES];
    struct rank *busy[SLICES] = {0};
    size_t idle[SLICES] = {0};
    bool has_own_wait[SLICES];

    if (!idle_means_waiting(job))
        return 0;
    ARRAY_EACH(rank, &job->ranks) {
        struct curve curve = {0};

        if (curve_from_series(job->run, run_series(job->run, rank->outcome->track, METRIC_CPU_TIME),
                              &curve) < 0)
            return -ENOMEM;
        curve_buckets(&curve, whole->start_ns, whole->end_ns, cores, SLICES);
        curve_free(&curve);
        flag_own_waits(job->run, rank->task, has_own_wait, SLICES);
        for (size_t i = 0; i < SLICES; i++) {
            idle[i] += cores[i].mean <= IDLE_CORES && !has_own_wait[i];
            busy[i] = cores[i].mean >= BUSY_CORES ? rank : busy[i];
        }
    }
    int64_t slice_ns = (whole->end_ns - whole->start_ns) / SLICES;
    for (int64_t i = 0; i < SLICES; i++)
        if (busy[i] && idle[i] == job->ranks.count - 1)
            charge(job, busy[i], whole->start_ns + i * slice_ns,
                   whole->start_ns + (i + 1) * slice_ns);
    return 0;
}

static const struct rule {
    int (*charge)(struct job *job);
    int sign, repeated_sign;
} rules[] = {
    {charge_late_arrivals, STRAGGLER_ARRIVED_LATE, STRAGGLER_OFTEN_LATE},
    {charge_by_profile, STRAGGLER_BY_PROFILE, STRAGGLER_BY_PROFILE},
    {charge_by_python, STRAGGLER_BY_PYTHON, STRAGGLER_BY_PYTHON},
    {charge_lone_work, STRAGGLER_WORKED_ALONE, STRAGGLER_WORKED_ALONE},
};

static int report(const struct job *job, const struct rank *rank, const struct rule *rule,
                  finding_array *out)
{
    const struct run *run = job->run;
    struct finding finding = {FINDING_STRAGGLER, rank->from_ns, rank->to_ns, rank->charge_ns,
                              rank->charge_ns};

    for (uint32_t id = 0; id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];

        if (task_overlap_ns(task, rank->from_ns, rank->to_ns) > 0 &&
            rank_of(job, task->track) == rank)
            top_tasks_offer(
                &finding.tasks, id,
                known_or(known_from_double(task_cpu_between(run, id, rank->from_ns, rank->to_ns)),
                         0));
    }
    finding.straggler =
        (struct straggler_evidence){rank->outcome->track, job->ranks.count - 1,
                                    job->waits > 1 ? rule->repeated_sign : rule->sign};
    return findings_add(out, finding);
}

/* A rank that was cut off or failed ends early, which would make any other look slow. */
static bool ran_to_its_end(const struct outcome *outcome)
{
    return !(outcome->flags & (OUTCOME_INCOMPLETE | OUTCOME_UNTIMED)) && outcome->exit_code <= 0 &&
           outcome->signal <= 0;
}

/* The busiest, forks apart: a DataLoader's workers are not what meets the other ranks. */
static void find_busiest_tasks(struct job *job)
{
    const struct task *tasks = job->run->tasks.items;

    for (uint32_t id = 0; job->ranks.count > 1 && id < job->run->tasks.count; id++) {
        struct rank *rank = rank_of(job, tasks[id].track);

        if (rank && !(tasks[id].flags & TASK_FORKED) &&
            (rank->task == NO_ID || tasks[id].cpu_ns > tasks[rank->task].cpu_ns))
            rank->task = id;
    }
}

/* Traces are ranks only by their own word: compilers, for one, wait for nobody. */
static bool is_rank(const struct evidence *evidence, const struct outcome *outcome)
{
    return evidence->totals->main_kind != TASK_SPAN ||
           known(evidence->run->tracks.items[outcome->track].number);
}

int find_straggler(const struct evidence *evidence, finding_array *out)
{
    struct job job = {evidence, evidence->run};
    int rc = 0;

    /* The time in collectives tells more. */
    ARRAY_EACH(gpu, evidence->gpus)
        if (gpu->time.communication_ns > 0)
            return 0;
    ARRAY_EACH(finding, out)
        if (finding->kind == FINDING_LATE_RANK)
            return 0;
    ARRAY_EACH(outcome, &job.run->tree_outcomes) {
        if (ran_to_its_end(outcome) && is_rank(evidence, outcome) &&
            !(map_put(&job.rank_by_tree, outcome->track, job.ranks.count) &&
              ARRAY_PUSH(&job.ranks,
                         (struct rank){outcome, .left_ns = outcome->start_ns, .task = NO_ID})))
            rc = -ENOMEM;
    }
    find_busiest_tasks(&job);
    for (size_t i = 0; i < COUNT_OF(rules) && job.ranks.count > 1 && rc == 0; i++) {
        rc = rules[i].charge(&job);
        const struct rank *rank = rc == 0 ? verdict(&job) : NULL;
        if (rank && !only_waited(&job, rank)) {
            rc = report(&job, rank, &rules[i], out);
            break;
        }
        ARRAY_EACH(each, &job.ranks)
            each->charge_ns = 0;
        job.waits = 0;
    }
    ARRAY_FREE(&job.ranks);
    map_free(&job.rank_by_tree);
    return rc;
}
