/* One file of machine code. All that is needed is read at once, so that it may change later. */
#ifndef RUNCHART_SYMBOLS_MODULE_H
#define RUNCHART_SYMBOLS_MODULE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct module;

/* These return NULL if it is not a file of code that can be read. `path` leads to debug files. */
struct module *module_read_file(int fd, const char *path);
struct module *module_read_image(const void *bytes, size_t size);
void module_free(struct module *module);

/* Turns an offset in the file into the address that its symbols and addr2line use. */
uint64_t module_address(const struct module *module, uint64_t offset);

/* The function at such an address, or NULL. */
const char *module_function(struct module *module, uint64_t address);

/* Where that function starts, which is known even in a stripped file; or else the address. */
uint64_t module_function_start(const struct module *module, uint64_t address);

/* libdw's rules for finding the caller, or NULL. They last until the next call. */
struct Dwarf_Frame_s *module_frame_rules(struct module *module, uint64_t address);

#endif
