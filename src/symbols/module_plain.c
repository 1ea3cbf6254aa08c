/* For systems without libelf: no file can be read, so that code is named by file and offset. */
#include "base/error.h"
#include "symbols/module.h"

struct module *module_read_file(int fd UNUSED, const char *path UNUSED)
{
    return NULL;
}

struct module *module_read_image(const void *bytes UNUSED, size_t size UNUSED)
{
    return NULL;
}

void module_free(struct module *module UNUSED)
{
}

uint64_t module_address(const struct module *module UNUSED, uint64_t offset)
{
    return offset;
}

const char *module_function(struct module *module UNUSED, uint64_t address UNUSED)
{
    return NULL;
}

uint64_t module_function_start(const struct module *module UNUSED, uint64_t address)
{
    return address;
}
