#include "file_set_target.h"
#include "import/formats/bootchart/capture.h"

extern const struct importer bootchart_importer;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    return fuzz_file_set(&bootchart_importer, LOG_KIND_COUNT - 1, bytes, size);
}
