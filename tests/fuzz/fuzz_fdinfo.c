/* The input is two readings of a DRM client's fdinfo, with a NUL between them. */
#include <stdlib.h>
#include <string.h>

#include "record/gpu/drm/fdinfo.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 2, 1);
    struct fdinfo before, now;
    struct fdinfo_load load;

    if (!text)
        return 0;
    memcpy(text, data, size);
    fdinfo_parse(text, &before);
    fdinfo_parse(text + strlen(text) + 1, &now);
    fdinfo_measure(&before, &now, 1000000, &load);
    double percent = fdinfo_load_percent(&load);
    if (percent < 0 || percent > 100)
        abort();
    free(text);
    return 0;
}
