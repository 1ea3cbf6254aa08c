#include <math.h>

#include "base/clock.h"
#include "cli/options/command.h"
#include "model/message.h"

enum {
    SEND_TIMEOUT_MS = 1000
};

struct settings {
    bool phase, end;
};

extern const struct command mark_command;

static int run_mark(int argc, char **argv)
{
    struct settings settings = {0};
    char datagram[2 * MESSAGE_NAME_BYTES];
    int status, count = options_parse(&mark_command, argc, argv, &settings, &status);

    if (count < 0)
        return status;
    if (settings.end && (count != 0 || settings.phase))
        return cli_usage_error(&mark_command, "--end takes no name");
    if (!settings.end && count != 1)
        return cli_usage_error(&mark_command, "give one name; quote it if it has blanks");

    struct message message = {settings.end     ? MESSAGE_PHASE_END
                              : settings.phase ? MESSAGE_PHASE
                                               : MESSAGE_MARK,
                              clock_now_ns(), NAN, argv[0]};
    const char *socket_path = getenv(MESSAGE_SOCKET_VARIABLE);
    /* A script must work the same unrecorded, and after its recorder has died. */
    if (socket_path)
        message_send(socket_path, datagram, message_format(&message, datagram, sizeof(datagram)),
                     SEND_TIMEOUT_MS);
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
