#include "cli/options/command.h"
#include "record/marks/send.h"

struct settings {
    bool phase, end;
};

extern const struct command mark_command;

static int run_mark(int argc, char **argv)
{
    struct settings settings = {0};
    struct error err;
    int status, count = options_parse(&mark_command, argc, argv, &settings, &status);

    if (count < 0)
        return status;
    if (settings.end && (count != 0 || settings.phase))
        return cli_usage_error(&mark_command, "--end takes no name");
    if (!settings.end && count != 1)
        return cli_usage_error(&mark_command, "give one name; quote it if it has blanks");

    enum message_kind kind = settings.end     ? MESSAGE_PHASE_END
                             : settings.phase ? MESSAGE_PHASE
                                              : MESSAGE_MARK;
    /* A script must work the same unrecorded, and after its recorder has died. */
    if (marks_send(kind, argv[0], &err) < 0)
        cli_warn("%s", err.message);
    return STATUS_OK;
}

static const struct cli_option options[] = {
    {"phase", 0, OPTION_FLAG, offsetof(struct settings, phase), NULL,
     "begin a phase, which lasts until the next one"},
    {"end", 0, OPTION_FLAG, offsetof(struct settings, end), NULL,
     "end the phase without beginning another"},
    {0},
};

const struct command mark_command = {
    .name = "mark",
    .order = 90,
    .summary = "mark a moment or a phase from inside a recorded command",
    .usage = "[--phase] NAME\n--end",
    .about = "Marks a moment, or begins a phase, in the recording that this process is part\n"
             "of. Each phase gets its own time, CPU and peak memory. Outside a recording it\n"
             "does nothing.",
    .examples = "# in a script that is run with: runchart -- ./ci.sh\n"
                "runchart mark --phase build; make -j8\n"
                "runchart mark --phase test; make check\n",
    .options = options,
    .run = run_mark,
};
