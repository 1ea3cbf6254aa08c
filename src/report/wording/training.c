#include "report/wording/training.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

enum {
    KERNEL_WIDTH = 40
};

void say_kernel_name(struct buffer *text, const char *name)
{
    name += text_starts_with(name, "void ") ? 5 : 0;
    size_t length = strlen(name), depth = 0, end = length;

    while (text_ends_with(name, ")") && end-- > 0) {
        depth += (name[end] == ')') - (name[end] == '(');
        if (depth == 0) {
            length = end > 0 ? end : length;
            break;
        }
    }
    buffer_append(text, name, length);
}

void say_kernel(struct buffer *text, const char *name)
{
    struct buffer whole = {0};

    say_kernel_name(&whole, name);
    size_t length = strcspn(buffer_text(&whole), "<");

    if (length > 0 && length < whole.size && text_width(buffer_text(&whole)) > KERNEL_WIDTH) {
        whole.size = length;
        buffer_puts(&whole, "<…>");
    }
    buffer_printf(text, "`%s`", buffer_text(&whole));
    text->failed |= whole.failed;
    buffer_free(&whole);
}

void say_top_kernel(struct buffer *text, const struct gpu_totals *gpu,
                    const struct kernel_total *kernel)
{
    say_kernel(text, kernel->name);
    buffer_printf(text, " (%.0f%%",
                  fmin(100 * (double)kernel->total_ns / (double)MAX(gpu->busy_ns, 1), 100));
    if (kernel->operator_name)
        buffer_printf(text, ", %sfrom `%s`",
                      kernel->operator_ns < kernel->total_ns - kernel->total_ns / 10 ? "mainly "
                                                                                     : "",
                      kernel->operator_name);
    buffer_putc(text, ')');
}

void say_loop(struct buffer *text, const struct summary *summary, const struct training_loop *loop)
{
    const struct run *run = summary->run;
    uint32_t track = loop->gpu ? loop->gpu->track : loop->thread;
    uint32_t tree = run_enclosing_track(run, track, TRACK_TREE);
    uint32_t process = run_enclosing_track(run, track, TRACK_PROCESS);
    int64_t rank = tree == NO_ID ? UNKNOWN : run->tracks.items[tree].number;

    if (loop->gpu)
        say_gpu(text, summary, loop->gpu);
    else if (known(rank))
        buffer_printf(text, "rank %" PRId64, rank);
    else if (process != NO_ID && known(run->tracks.items[process].number))
        buffer_printf(text, "process %" PRId64, run->tracks.items[process].number);
    else
        buffer_puts(text, "one process");
}

void say_share_of_loop(struct buffer *text, const struct training_loop *loop, int64_t length_ns)
{
    double share = (double)length_ns / (double)MAX(gpu_window_ns(&loop->whole), 1);

    buffer_printf(text, "%s (%.0f%% of ", units_duration(length_ns).text, 100 * fmin(share, 1));
    if (loop->steps.count > 1)
        buffer_printf(text, "the %s steps)", units_count((int64_t)loop->steps.count).text);
    else
        buffer_puts(text, loop->steps.count == 1 ? "the step)" : "the time that it was in use)");
}
