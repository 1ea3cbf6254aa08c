#include "profile_target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    return fuzz_profile(&macos_sample_importer, bytes, size);
}
