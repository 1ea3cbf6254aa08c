/* Archives, compression, encodings and recognition, and whatever format lies inside. */
#include "import_target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    return fuzz_import(NULL, (struct import_settings){0}, bytes, size);
}
