#include "symbols/elf_debug.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/space.h"

#define DEBUG_ROOT "/usr/lib/debug"

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
    size_t names;

    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(elf, names, header.sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

struct identity {
    const void *build_id;
    ssize_t build_id_size;
    GElf_Word checksum;
};

static bool matches(Elf *candidate, int fd, const struct identity *wanted)
{
    unsigned char block[16384];
    uLong checksum = 0;
    const void *id;

    if (wanted->build_id_size > 0)
        return dwelf_elf_gnu_build_id(candidate, &id) == wanted->build_id_size &&
               memcmp(id, wanted->build_id, (size_t)wanted->build_id_size) == 0;
    for (ssize_t size; (size = read(fd, block, sizeof(block))) > 0;)
        checksum = crc32(checksum, block, (uInt)size);
    return checksum == wanted->checksum;
}

static Elf *try_file(struct buffer *path, const struct identity *wanted, int *fd)
{
    struct stat status;
    Elf *candidate = NULL;

    *fd = symbols_open_regular(buffer_text(path), &status);
    buffer_clear(path);
    if (*fd >= 0)
        candidate = elf_begin(*fd, ELF_C_READ, NULL);
    if (candidate && elf_section_named(candidate, ".symtab") && matches(candidate, *fd, wanted))
        return candidate;
    elf_end(candidate);
    file_close(fd);
    return NULL;
}

Elf *elf_open_debug_file(Elf *elf, const char *path, int *fd)
{
    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};
    struct identity wanted = {0};
    const char *link = dwelf_elf_gnu_debuglink(elf, &wanted.checksum);
    struct buffer name = {0};
    Elf *found = NULL;

    wanted.build_id_size = dwelf_elf_gnu_build_id(elf, &wanted.build_id);
    if (wanted.build_id_size > 1) {
        buffer_puts(&name, DEBUG_ROOT "/.build-id/");
        for (ssize_t i = 0; i < wanted.build_id_size; i++)
            buffer_printf(&name, i ? "%02x" : "%02x/", ((const unsigned char *)wanted.build_id)[i]);
        buffer_puts(&name, ".debug");
        found = try_file(&name, &wanted, fd);
    }
    for (size_t i = 0; link && path && !found && i < COUNT_OF(places); i++) {
        buffer_printf(&name, "%s%.*s%s%s", places[i].before, (int)(text_base_name(path) - path),
                      path, places[i].after, link);
        found = try_file(&name, &wanted, fd);
    }
    buffer_free(&name);
    return found;
}
