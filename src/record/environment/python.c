#include "record/environment/python.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "base/unknown.h"
#include "record/os/helper.h"

#define MAX_ANSWER_BYTES MIB

/*
 * Each answer is sent as soon as it is known, the riskiest last. A tag sets it apart from whatever
 * an import prints. The current folder is taken off the path: its torch.py is not PyTorch.
 */
#define TAG "runchart:"
static char script[] =
    "import sys\n"
    "sys.path[:] = [entry for entry in sys.path if entry]\n"
    "import os\n"
    "def say(key, ask):\n"
    "    try:\n"
    "        value = ask()\n"
    "    except Exception:\n"
    "        return\n"
    "    if value is not None:\n"
    "        line = '\\0" TAG "%s=%s\\0' % (key, value)\n"
    "        os.write(1, line.encode('utf-8', 'replace'))\n"
    "say('executable', lambda: sys.executable)\n"
    "say('python_version', lambda: sys.version.split()[0])\n"
    "try:\n"
    "    import torch\n"
    "except Exception as error:\n"
    "    if getattr(error, 'name', None) != 'torch':\n"
    "        say('torch_error', lambda: '%s: %s' % (type(error).__name__, error))\n"
    "else:\n"
    "    say('torch_version', lambda: torch.__version__)\n"
    "    say('cuda_version', lambda: torch.version.cuda)\n"
    "    say('hip_version', lambda: torch.version.hip)\n"
    "    say('cudnn_version', lambda: torch.backends.cudnn.version())\n"
    "    say('cuda_available', lambda: torch.cuda.is_available())\n"
    "    say('allocator_backend', lambda: torch.cuda.get_allocator_backend())\n"
    "say('done', lambda: 1)\n"
    "os._exit(0)\n";

const struct python_question python_questions[] = {
    {"executable", "Executable"},
    {"python_version", "Python"},
    {"torch_version", "PyTorch", "not found"},
    {"torch_error", "Importing it"},
    {"cuda_version", "CUDA"},
    {"hip_version", "HIP"},
    {"cudnn_version", "cuDNN"},
    {"cuda_available", "CUDA available"},
    {"allocator_backend", "Allocator"},
    {0},
};

const char *python_answer(const struct python_answers *answers, const char *key)
{
    const struct buffer *text = &answers->text;
    char prefix[64];
    size_t length = (size_t)snprintf(prefix, sizeof(prefix), TAG "%s=", key);

    for (size_t at = 0; at < text->size;) {
        const char *end = memchr(text->data + at, '\0', text->size - at);

        if (!end)
            break;
        if (strncmp(text->data + at, prefix, length) == 0)
            return text->data + at + length;
        at = (size_t)(end - text->data) + 1;
    }
    return NULL;
}

/* False if the time ran out. */
static bool collect(int fd, int64_t deadline_ns, struct python_answers *answers)
{
    while (!python_answer(answers, "done") && answers->text.size < MAX_ANSWER_BYTES) {
        int64_t left_ns = deadline_ns - clock_now_ns();
        char bytes[4096];

        if (left_ns <= 0)
            return false;
        if (poll(&(struct pollfd){fd, POLLIN}, 1, (int)MIN(left_ns / NS_PER_MS + 1, 1000)) <= 0)
            continue;
        ssize_t length = read(fd, bytes, sizeof(bytes));
        if (length <= 0)
            break;
        buffer_append(&answers->text, bytes, (size_t)length);
    }
    return true;
}

int python_ask(const char *program, int64_t limit_ns, struct python_answers *out, struct error *err)
{
    char *const argv[] = {(char *)program, "-c", script, NULL};
    struct helper child;
    int ends[2];

    *out = (struct python_answers){0};
    if (helper_pipe(ends) < 0)
        return error_system(err, "cannot start %s", program);
    int rc = helper_start(
        &child, &(struct helper_spec){.argv = argv, .fds = {-1, ends[1]}, .fd_count = 2}, err);
    file_close(&ends[1]);
    if (rc == 0) {
        if (!collect(ends[0], known_sum(clock_now_ns(), limit_ns), out))
            snprintf(out->problem, sizeof(out->problem), "no answer within %s",
                     units_duration(limit_ns).text);
        else if (!python_answer(out, "done"))
            snprintf(out->problem, sizeof(out->problem), "it ended without a full answer");
        helper_stop(&child, 0, out->problem[0] ? 0 : NS_PER_S);
    }
    file_close(&ends[0]);
    return rc;
}
