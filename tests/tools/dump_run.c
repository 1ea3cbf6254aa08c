/* Prints a recording's facts, readings and waits as tab-separated lines, for tests. */
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/run.h"
#include "store/store.h"

static void print_text(struct buffer *scratch, const char *text)
{
    buffer_clear(scratch);
    text_append_plain(scratch, text ? text : "");
    printf("\t%s", buffer_text(scratch));
}

static void print_wait(const struct run *run, const struct thread_wait *wait, struct buffer *text)
{
    printf("wait\t%u", wait->task);
    print_text(text, run->tasks.items[wait->task].name);
    printf("\t%d\t%s\t%.6f\t%.6f\t%s%s", wait->tid, wait_kind_name(wait->kind),
           clock_seconds(wait->start_ns), clock_seconds(wait->end_ns),
           wait->flags & WAIT_OF_PROCESS ? "P" : "", wait->flags & WAIT_GUESSED ? "?" : "");
    print_text(text, wait->on);
    print_text(text, wait->other_task != NO_ID ? run->tasks.items[wait->other_task].name : NULL);
    print_text(text, wait->outsider);
    printf("\t%d\t%g\t%g\n", wait->outsider_pid, known_to_double(wait->timeout_ns) / 1e9,
           known_to_double(wait->wakeups));
}

int main(int argc, char **argv)
{
    static const char *const kinds[TRACK_KIND_COUNT] = {"other",  "host", "tree", "process",
                                                        "thread", "disk", "gpu",  "stream"};
    struct buffer text = {0};
    struct error err = {"usage: dump_run FILE"};
    struct run *run;

    if (argc != 2 || store_load(argv[1], &run, &err) < 0) {
        fprintf(stderr, "%s\n", err.message);
        return 2;
    }
    ARRAY_EACH(fact, &run->facts) {
        buffer_clear(&text);
        text_append_plain(&text, fact->value);
        printf("fact\t%s\t%s\n", fact->key, buffer_text(&text));
    }
    ARRAY_EACH(series, &run->series) {
        const struct track *track = &run->tracks.items[series->about.track];
        struct readings_cursor cursor = readings_begin(&series->readings);

        buffer_clear(&text);
        text_append_plain(&text, track->name);
        for (struct point point; readings_next(&cursor, &point);)
            printf("point\t%s\t%s\t%s\t%.9f\t%.17g\n", kinds[track->kind], buffer_text(&text),
                   series->about.name, clock_seconds(point.time_ns), point.value);
    }
    ARRAY_EACH(wait, &run->waits)
        print_wait(run, wait, &text);
    buffer_free(&text);
    run_free(run);
    return 0;
}
