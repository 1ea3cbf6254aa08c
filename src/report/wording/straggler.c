/* The sentence of `straggler`. */
#include <inttypes.h>

#include "report/wording/sentences.h"

static void say_straggler(struct buffer *text, const struct run *run, uint32_t track)
{
    const struct track *tree = &run->tracks.items[track];
    uint32_t host = run_enclosing_track(run, track, TRACK_HOST);

    if (known(tree->number))
        buffer_printf(text, "rank %" PRId64, tree->number);
    else
        buffer_printf(text, "`%s`", tree->name);
    if (host != NO_ID)
        buffer_printf(text, " on `%s`", run->tracks.items[host].name);
}

void word_straggler(struct buffer *text, struct buffer *advice, const struct summary *summary,
                    const struct finding *finding)
{
    static const struct {
        const char *hedge, *evidence;
    } signs[] = {
        [STRAGGLER_ARRIVED_LATE] = {"", "it took longer and arrived after all of them"},
        [STRAGGLER_OFTEN_LATE] = {"",
                                  "it took longer and was the last to reach the marks or the end"},
        [STRAGGLER_BY_PROFILE] = {"about ",
                                  "their profiles show that much more time in communication"},
        [STRAGGLER_BY_PYTHON] = {"about ",
                                 "their Python stacks show that much more time in communication"},
        [STRAGGLER_WORKED_ALONE] = {"about ", "it was busy while all of them were idle"},
    };
    const struct straggler_evidence *straggler = &finding->straggler;

    if (straggler->other_count == 1)
        buffer_puts(text, "The other rank");
    else
        buffer_printf(text, "The other %zu ranks", straggler->other_count);
    buffer_printf(text, " waited %s", signs[straggler->sign].hedge);
    say_length(text, summary, finding->cost_ns);
    buffer_puts(text, " for ");
    say_straggler(text, summary->run, straggler->tree);
    buffer_printf(text, ": %s.", signs[straggler->sign].evidence);
    buffer_puts(advice,
                "See whether that rank has more work or a slower host, and share the work evenly.");
}
