#include "import_target.h"

extern const struct importer chrome_importer;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    return fuzz_import(&chrome_importer, (struct import_settings){.fuchsia_2025 = size % 2}, bytes,
                       size);
}
