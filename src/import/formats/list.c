/* The list of formats. Those with a signature come first, and those that must guess last. */
#include <string.h>

#include "import/formats/importer.h"
#include "import/formats/profile/profiles.h"

extern const struct importer recording_importer, bootchart_importer, buildstats_importer,
    ninja_importer, cargo_importer, chrome_importer, fxt_importer, nsight_importer,
    tracker_log_importer, gpu_table_importer, gpu_rows_importer;

/* clang-format off */
const struct importer *const importers[] = {
    &recording_importer,
    &fxt_importer,
    &nsight_importer,
    &perf_data_importer,
    &cprofile_importer,
    &v8_importer,
    &speedscope_importer,
    &firefox_importer,
    &cargo_importer,
    &chrome_importer,
    &ninja_importer,
    &buildstats_importer,
    &bootchart_importer,
    &gperftools_importer,
    &xctrace_importer,
    &macos_sample_importer,
    &pprof_importer,
    &perf_script_importer,
    &tracker_log_importer,
    &gpu_table_importer,
    &gpu_rows_importer,
    &folded_importer,
    NULL,
};
/* clang-format on */

void import_list_formats(struct buffer *out)
{
    for (const struct importer *const *at = importers; *at; at++) {
        const struct importer *const *first = importers;
        while (strcmp((*first)->name, (*at)->name) != 0)
            first++;
        if (first == at)
            buffer_printf(out, "%s%s", at == importers ? "" : ", ", (*at)->name);
    }
}
