/* The body of each profile format's fuzz target: read the bytes, and add up what came of them. */
#ifndef RUNCHART_TESTS_FUZZ_PROFILE_TARGET_H
#define RUNCHART_TESTS_FUZZ_PROFILE_TARGET_H

#include "analyze/figures/profile.h"
#include "import/formats/profile/profiles.h"
#include "import/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static inline int fuzz_profile(const struct importer *importer, const uint8_t *bytes, size_t size)
{
    const struct import_settings settings = {.limits = {.size_bytes = 1 << 24, .items = 200000}};
    struct imported imported;
    struct error err;

    if (import_memory(importer, bytes, size, &settings, &imported, &err) < 0)
        return 0;
    ARRAY_EACH(run, &imported.runs) {
        struct profile profile;
        if (profile_functions(*run, profile_whole(*run), &profile) < 0)
            continue;
        ARRAY_EACH(function, &profile.functions)
            if (function->self.weight > function->inclusive.weight ||
                function->inclusive.weight > profile.total.weight)
                abort();
        profile_free(&profile);
    }
    imported_free(&imported);
    return 0;
}

#endif
