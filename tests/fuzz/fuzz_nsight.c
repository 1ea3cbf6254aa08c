#include "import_target.h"

extern const struct importer nsight_importer;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    return fuzz_import(&nsight_importer, (struct import_settings){0}, bytes, size);
}
