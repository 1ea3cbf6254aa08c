/*
 * Files are read, not mapped: a build overwrites the programs that it has run, and touching a
 * mapping of a file that has shrunk would kill the recorder.
 */
#include <elfutils/libdw.h>
#include <string.h>

#include "base/file.h"
#include "symbols/elf_debug.h"
#include "symbols/module.h"
#include "symbols/table.h"

enum {
    RULE_SLOTS = 1024
};

struct segment {
    uint64_t offset, size, address;
};

/* An entry of .eh_frame_hdr's table, relative to that section. */
struct unwind_entry {
    int32_t function, rules;
};

struct module {
    Elf *elf, *debug_elf;
    char *image;
    ARRAY(struct segment) segments;
    struct symbol_table table;
    const char *entries;
    uint32_t entry_count;
    uint64_t entry_base;
    Dwarf_CFI *exception_rules, *debug_rules;
    Dwarf *dwarf;
    struct {
        uint64_t address;
        Dwarf_Frame *rules;
    } recent[RULE_SLOTS];
};

static void read_segments(struct module *module)
{
    size_t count = 0;

    elf_getphdrnum(module->elf, &count);
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (gelf_getphdr(module->elf, (int)i, &header) && header.p_type == PT_LOAD &&
            !ARRAY_PUSH(&module->segments,
                        (struct segment){header.p_offset, header.p_filesz, header.p_vaddr}))
            return;
    }
}

/* Of aliases, prefer one with a size, then "malloc" to "__libc_malloc", then an exported one. */
static uint32_t rank_symbol(const GElf_Sym *symbol, const char *name)
{
    uint32_t underscores = (uint32_t)MIN(strspn(name, "_"), 3);

    return (uint32_t)(symbol->st_size > 0) << 3 | (3 - underscores) << 1 |
           (GELF_ST_BIND(symbol->st_info) != STB_LOCAL);
}

static uint64_t symbol_end(Elf *elf, const GElf_Sym *symbol)
{
    GElf_Shdr section;

    if (symbol->st_size == 0 && gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section))
        return section.sh_addr + section.sh_size;
    return symbol->st_value + symbol->st_size;
}

static bool read_symbols(struct module *module, Elf *elf, const char *section_name)
{
    Elf_Scn *section = elf_section_named(elf, section_name);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Shdr header;
    GElf_Sym entry;

    if (!data || !gelf_getshdr(section, &header))
        return false;
    for (int i = 0; gelf_getsym(data, i, &entry); i++) {
        int type = GELF_ST_TYPE(entry.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || entry.st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
        if (name && *name)
            symbol_table_add(&module->table,
                             (struct symbol){entry.st_value, symbol_end(elf, &entry), name,
                                             rank_symbol(&entry, name)});
    }
    return true;
}

static void read_function_starts(struct module *module)
{
    /* Version 1, with the encodings that every linker uses; then a pointer and the count. */
    static const char usual[] = {0x01, 0x1b, 0x03, 0x3b};
    const size_t header_size = 12;
    Elf_Scn *section = elf_section_named(module->elf, ".eh_frame_hdr");
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    GElf_Shdr header;
    uint32_t count;

    if (!data || data->d_size < header_size || memcmp(data->d_buf, usual, sizeof(usual)) != 0 ||
        !gelf_getshdr(section, &header))
        return;
    memcpy(&count, (const char *)data->d_buf + header_size - sizeof(count), sizeof(count));
    if (count > (data->d_size - header_size) / sizeof(struct unwind_entry))
        return;
    module->entries = (const char *)data->d_buf + header_size;
    module->entry_count = count;
    module->entry_base = header.sh_addr;
}

/* Go, and C built without unwind tables, keep their rules only with the debug information. */
static void read_debug_rules(struct module *module, Elf *elf)
{
    if (module->dwarf ||
        !(elf_section_named(elf, ".debug_frame") || elf_section_named(elf, ".zdebug_frame")))
        return;
    module->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    module->debug_rules = module->dwarf ? dwarf_getcfi(module->dwarf) : NULL;
}

static struct module *read_module(struct module *module, const char *path)
{
    int debug_fd = -1;

    if (elf_kind(module->elf) != ELF_K_ELF) {
        module_free(module);
        return NULL;
    }
    read_segments(module);
    read_function_starts(module);
    if (!read_symbols(module, module->elf, ".symtab")) {
        module->debug_elf = elf_open_debug_file(module->elf, path, &debug_fd);
        if (!read_symbols(module, module->debug_elf, ".symtab"))
            read_symbols(module, module->elf, ".dynsym");
    }
    module->exception_rules = dwarf_getcfi_elf(module->elf);
    read_debug_rules(module, module->elf);
    read_debug_rules(module, module->debug_elf);
    elf_cntl(module->elf, ELF_C_FDDONE);
    elf_cntl(module->debug_elf, ELF_C_FDDONE);
    file_close(&debug_fd);
    return module;
}

static struct module *new_module(void)
{
    return elf_version(EV_CURRENT) == EV_NONE ? NULL : calloc(1, sizeof(struct module));
}

struct module *module_read_file(int fd, const char *path)
{
    struct module *module = new_module();

    if (!module)
        return NULL;
    module->elf = elf_begin(fd, ELF_C_READ, NULL);
    return read_module(module, path);
}

struct module *module_read_image(const void *bytes, size_t size)
{
    struct module *module = new_module();

    if (!module)
        return NULL;
    module->image = malloc(size);
    if (module->image)
        module->elf = elf_memory(memcpy(module->image, bytes, size), size);
    return read_module(module, NULL);
}

void module_free(struct module *module)
{
    if (!module)
        return;
    for (size_t i = 0; i < RULE_SLOTS; i++)
        free(module->recent[i].rules);
    if (module->exception_rules)
        dwarf_cfi_end(module->exception_rules);
    dwarf_end(module->dwarf);
    elf_end(module->debug_elf);
    elf_end(module->elf);
    symbol_table_free(&module->table);
    ARRAY_FREE(&module->segments);
    free(module->image);
    free(module);
}

uint64_t module_address(const struct module *module, uint64_t offset)
{
    ARRAY_EACH(segment, &module->segments) {
        if (offset - segment->offset < segment->size)
            return offset - segment->offset + segment->address;
    }
    return offset;
}

const char *module_function(struct module *module, uint64_t address)
{
    return symbol_table_find(&module->table, address);
}

uint64_t module_function_start(const struct module *module, uint64_t address)
{
    uint64_t found = address;

    for (uint32_t low = 0, high = module->entry_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        struct unwind_entry entry;
        memcpy(&entry, module->entries + middle * sizeof(entry), sizeof(entry));
        uint64_t start = module->entry_base + (uint64_t)(int64_t)entry.function;
        if (start <= address) {
            found = start;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

Dwarf_Frame *module_frame_rules(struct module *module, uint64_t address)
{
    size_t slot = hash_number(address) % RULE_SLOTS;
    Dwarf_Frame *rules = NULL;

    if (module->recent[slot].address == address)
        return module->recent[slot].rules;
    if (dwarf_cfi_addrframe(module->exception_rules, address, &rules) != 0 &&
        dwarf_cfi_addrframe(module->debug_rules, address, &rules) != 0)
        rules = NULL;
    free(module->recent[slot].rules);
    module->recent[slot].address = address;
    module->recent[slot].rules = rules;
    return rules;
}
