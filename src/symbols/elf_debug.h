/* Finding an ELF file's sections, and its separate debug file. Only this machine is searched. */
#ifndef RUNCHART_SYMBOLS_ELF_DEBUG_H
#define RUNCHART_SYMBOLS_ELF_DEBUG_H

#include <gelf.h>

Elf_Scn *elf_section_named(Elf *elf, const char *name);

/* The debug file that matches by build id or checksum, or NULL. The caller closes *fd. */
Elf *elf_open_debug_file(Elf *elf, const char *path, int *fd);

#endif
