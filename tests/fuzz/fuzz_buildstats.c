#include "file_set_target.h"
#include "import/formats/buildstats/build.h"

extern const struct importer buildstats_importer;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    return fuzz_file_set(&buildstats_importer, BUILD_FILE_COUNT - 1, bytes, size);
}
