#include "import_target.h"

extern const struct importer gpu_rows_importer;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct import_settings settings = {
        .columns = size % 7 == 0 ? "timestamp,utilization.gpu,memory.used" : NULL,
        .interval_ns = size % 3 == 0 ? 1000 : 0,
        .gpus = size % 11 == 0 ? 3 : 0,
    };

    return fuzz_import(&gpu_rows_importer, settings, bytes, size);
}
