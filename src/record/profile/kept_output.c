#include "record/profile/kept_output.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define RECORDING_SUFFIX ".runchart"

/* Fails with EEXIST if the name is in use. Profiles can hold a program's memory: they are private.
 */
static int hold_name(const char *path, enum profiler_output kind)
{
    if (kind == OUTPUT_FILE) {
        int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        return fd < 0 ? -1 : close(fd);
    }
    if (mkdir(path, 0777) < 0)
        return -1;
    return kind == OUTPUT_BUNDLE ? rmdir(path) : 0;
}

/* The path up to the suffix. It begins with a slash or a dot, so that it looks like no option. */
static void append_stem(const struct profiling *profiling, struct buffer *out)
{
    const char *recording = profiling->session->path, *folder = profiling->options->profile_dir;

    if (text_starts_with(recording, "/dev/") && !text_starts_with(recording, "/dev/shm/"))
        recording = "profile";
    const char *name = text_base_name(recording), *start = folder ? folder : recording;
    size_t length = strlen(name);

    if (length > strlen(RECORDING_SUFFIX) && text_ends_with(name, RECORDING_SUFFIX))
        length -= strlen(RECORDING_SUFFIX);
    if (*start != '/' && !text_starts_with(start, "./"))
        buffer_puts(out, "./");
    if (folder)
        buffer_printf(out, text_ends_with(folder, "/") ? "%s" : "%s/", folder);
    else
        buffer_append(out, recording, (size_t)(name - recording));
    buffer_append(out, name, length);
}

int kept_output_choose(struct profiling *profiling, struct error *err)
{
    const struct profiler *profiler = profiling->profiler;
    const char *folder = profiling->options->profile_dir;
    struct buffer path = {0};
    int rc = folder ? file_make_folders(folder, err) : 0;

    for (int number = 1; rc == 0 && !profiling->output; number++) {
        buffer_clear(&path);
        append_stem(profiling, &path);
        if (number > 1)
            buffer_printf(&path, "-%d", number);
        buffer_puts(&path, profiler->suffix);
        if (path.failed)
            rc = error_no_memory(err);
        else if (hold_name(buffer_text(&path), profiler->output) == 0)
            profiling->output = buffer_take(&path);
        else if (errno != EEXIST)
            rc = error_system(err, "cannot make %s (--profile-dir names another folder)",
                              buffer_text(&path));
    }
    buffer_free(&path);
    return rc;
}

void kept_output_tidy(struct profiling *profiling)
{
    struct stat status;

    if (!profiling->output || lstat(profiling->output, &status) < 0)
        return;
    if (S_ISDIR(status.st_mode))
        rmdir(profiling->output);
    else if (status.st_size == 0 || !profiling->has_run)
        unlink(profiling->output);
}

void kept_output_announce(struct profiling *profiling)
{
    struct session *session = profiling->session;
    struct buffer command = {0};
    struct error err;

    kept_output_tidy(profiling);
    if (!profiling->output || access(profiling->output, F_OK) < 0)
        return;
    if (profiling->profiler->mask && !profiling->options->keep_secrets &&
        profiling->profiler->mask(profiling->output, &err) < 0)
        session_warn(session, "Secrets may be left in the profiler's output: %s.", err.message);
    buffer_printf(&command, "%s ", profiling->profiler->viewer);
    text_append_shell_word(&command, profiling->viewed ? profiling->viewed : profiling->output);
    writer_fact(session->out, NO_ID, "profile_output", "%s", profiling->output);
    writer_fact(session->out, NO_ID, "profile_view", "%s", buffer_text(&command));
    /* The summary names it after the hottest functions, if there are any. */
    if (profiling->sample_count == 0 && !profiling->failed && !profiling->profiler->read)
        session_note(session, "%s's profile is not part of the recording; see it with: %s",
                     profiling->profiler->name, buffer_text(&command));
    buffer_free(&command);
}
