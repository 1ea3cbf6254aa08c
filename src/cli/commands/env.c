#include "cli/options/command.h"
#include "record/environment/machine.h"

struct settings {
    bool json;
    const char *python;
    int64_t timeout_ns;
};

extern const struct command env_command;

static int run(int argc, char **argv)
{
    struct settings settings = {.timeout_ns = 30 * NS_PER_S};
    int status, count = options_parse(&env_command, argc, argv, &settings, &status);
    struct machine machine = {0};
    struct error err;

    if (count < 0)
        return status;
    if (count > 0)
        return cli_usage_error(&env_command, "unexpected argument '%s'", argv[0]);
    int rc = machine_read(&machine, settings.python, settings.timeout_ns, &err);
    if (rc == 0)
        (settings.json ? machine_write_json : machine_print_text)(stdout, &machine);
    machine_release(&machine);
    return rc < 0 ? cli_fail("%s", err.message) : cli_finish_output(STATUS_OK);
}

static const struct cli_option options[] = {
    {"json", 0, OPTION_FLAG, offsetof(struct settings, json), NULL, "print one JSON object"},
    {"python", 0, OPTION_TEXT, offsetof(struct settings, python), "EXE",
     "the interpreter to ask, instead of python3"},
    {"timeout", 0, OPTION_DURATION, offsetof(struct settings, timeout_ns), "TIME",
     "how long to wait for it (default 30s)"},
    {0},
};

const struct command env_command = {
    .name = "env",
    .order = 100,
    .summary = "describe this machine, for whoever has to repeat a benchmark",
    .usage = "[--json] [--python EXE]",
    .about = "Prints the OS, CPU, memory, cgroup limits, GPUs and driver, the versions of\n"
             "Python, PyTorch, CUDA and cuDNN, and settings that bear on performance. It also\n"
             "says which capture methods work here, and why the others do not.",
    .examples = "# Keep a benchmark's surroundings beside its results\n"
                "runchart env --json --python .venv/bin/python > env.json\n",
    .options = options,
    .run = run,
};
