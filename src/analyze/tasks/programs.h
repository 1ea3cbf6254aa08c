/* What is known of common programs: their part in a run, and how each is made parallel. */
#ifndef RUNCHART_ANALYZE_TASKS_PROGRAMS_H
#define RUNCHART_ANALYZE_TASKS_PROGRAMS_H

#include <string.h>

#include "model/run.h"

enum program_role {
    ROLE_OTHER,
    ROLE_SHELL,
    ROLE_INTERPRETER,
    ROLE_JOB_RUNNER,  /* starts jobs, as many at once as it is told */
    ROLE_TEST_RUNNER, /* runs tests in its own process, unless it is told otherwise */
    ROLE_COMPRESSOR,  /* also sort: fills buffers of a fixed size, and can use threads */
    ROLE_INSTALLER,   /* downloads packages */
    ROLE_CONFIGURE,
    ROLE_GENERATOR, /* configures a build, or with other arguments runs one */
    ROLE_COMPILER_DRIVER,
    ROLE_COMPILER,
    ROLE_ASSEMBLER,
    ROLE_LINK_WRAPPER,
    ROLE_LINKER,
    ROLE_SLEEP,
    ROLE_TIMEOUT,
    ROLE_PROBE, /* answers a question with its exit status */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order in which the table reads */
struct program {
    const char *names; /* each between spaces */
    enum program_role role;
    /* How it is made parallel, with N for the cores; or an installer's cache. Or NULL. */
    const char *remedy;
    const char *option, *long_option; /* that set the number of jobs or threads; or NULL */
    bool is_parallel;                 /* even without the option */
};

/* The first is for programs of which nothing is known. */
extern const struct program known_programs[];

/* By name alone. A cross compiler's prefix and a version at the end do not count. */
const struct program *program_named(const char *name);

/* The base name of the script or module that an interpreter runs; NULL for `-c`, or none. */
const char *program_script(const struct task *task);

/* The number of jobs that the task's arguments ask for: 0 for "all cores", or UNKNOWN. */
int64_t program_jobs(const struct program *program, const struct task *task);

/* Whether a compressor's arguments tell it to unpack, which threads seldom speed up. */
bool program_unpacks(const struct task *task);

/* A loop in which `word` is each of a task's arguments after the program's own name. */
#define ARGUMENTS_EACH(word, task)                                                \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                              \
    for (const char *word = (task)->argv ? strchr((task)->argv, '\0') + 1 : NULL; \
         (word) && (word) < (task)->argv + (task)->argv_size; (word) += strlen(word) + 1)

#endif
