/* Prints a recording's facts and readings as tab-separated lines, for tests of the recorder. */
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/run.h"
#include "store/store.h"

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
    buffer_free(&text);
    run_free(run);
    return 0;
}
