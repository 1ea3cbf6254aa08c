#include "record/python/interpreter.h"

#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/space.h"

enum {
    RELEASE_CANDIDATE = 0xc, /* in a version's number; its structs may change before that */
    MOST_FILES = 4096,
};

enum known_symbol {
    RUNTIME,
    CODE_TYPE,
    VERSION,
    SINCE_3_10,
    SINCE_3_9,
    SYMBOL_COUNT
};

/* Py_Version came with 3.11. A file's name need not tell the two before it, but what it has does.
 */
static const char *const symbol_names[SYMBOL_COUNT] = {"_PyRuntime", "PyCode_Type", "Py_Version",
                                                       "Py_NewRef", "PyCMethod_New"};

struct interpreter_file {
    uint64_t offsets[SYMBOL_COUNT]; /* from where the file's start is mapped; 0 if absent */
    bool is_32_bit;
};

struct search {
    struct interpreter_files *files;
    pid_t pid;
    char program[PATH_MAX];
    uint64_t addresses[SYMBOL_COUNT];
    bool is_32_bit, is_pypy;
};

static uint64_t first_address(Elf *elf)
{
    GElf_Phdr header;

    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_LOAD)
            return header.p_vaddr - header.p_offset;
    return 0;
}

static void read_symbols(Elf *elf, struct interpreter_file *file)
{
    uint64_t base = first_address(elf);
    GElf_Shdr header;
    GElf_Sym symbol;

    file->is_32_bit = gelf_getclass(elf) == ELFCLASS32;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

            for (int k = 0; name && symbol.st_shndx != SHN_UNDEF && k < SYMBOL_COUNT; k++)
                if (*name == *symbol_names[k] && strcmp(name, symbol_names[k]) == 0)
                    file->offsets[k] = symbol.st_value - base;
        }
    }
}

static const struct interpreter_file *look_into(struct interpreter_files *files, const char *path)
{
    struct interpreter_file file = {0};
    struct stat status;

    if (stat(path, &status) < 0)
        return NULL;
    const uint64_t identity[] = {status.st_dev, status.st_ino, (uint64_t)status.st_ctim.tv_sec,
                                 (uint64_t)status.st_ctim.tv_nsec};
    uint64_t key = hash_bytes(identity, sizeof(identity));
    const uint64_t *index = map_find(&files->by_identity, key);
    if (index)
        return &files->files.items[*index];

    int fd = symbols_open_regular(path, &status);
    elf_version(EV_CURRENT);
    Elf *elf = fd >= 0 ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
    if (elf)
        read_symbols(elf, &file);
    elf_end(elf);
    file_close(&fd);
    if (files->files.count == MOST_FILES) {
        files->files.count = 0;
        map_clear(&files->by_identity);
    }
    if (!ARRAY_PUSH(&files->files, file) ||
        !map_put(&files->by_identity, key, files->files.count - 1))
        return NULL;
    return &files->files.items[files->files.count - 1];
}

/* A program's own definition comes before a library's, as it does for the dynamic linker. */
static void search_mapping(struct search *search, uint64_t start, const char *path)
{
    const char *name = text_base_name(path);
    bool is_program = strcmp(path, search->program) == 0;
    char seen[PATH_MAX + 32];

    search->is_pypy |= text_starts_with(name, "libpypy");
    if (is_program)
        snprintf(seen, sizeof(seen), "/proc/%d/exe", (int)search->pid);
    else if (text_starts_with(name, "libpython") || text_starts_with(name, "python"))
        snprintf(seen, sizeof(seen), "/proc/%d/root%s", (int)search->pid, path);
    else
        return;
    const struct interpreter_file *file = look_into(search->files, seen);
    for (int k = 0; file && k < SYMBOL_COUNT; k++) {
        if (file->offsets[k] && (is_program || !search->addresses[k])) {
            search->addresses[k] = start + file->offsets[k];
            search->is_32_bit = file->is_32_bit;
        }
    }
}

/* Zero or a negative errno. */
static int search_maps(struct search *search)
{
    struct buffer *maps = &search->files->maps;
    const char *last = "";
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/exe", (int)search->pid);
    if (readlink(path, search->program, sizeof(search->program) - 1) < 0)
        return -errno;
    snprintf(path, sizeof(path), "/proc/%d/maps", (int)search->pid);
    int rc = file_read_all(AT_FDCWD, path, maps);
    for (char *rest = rc == 0 && *buffer_text(maps) ? maps->data : NULL, *line;
         (line = strsep(&rest, "\n"));) {
        const char *file = strchr(line, '/');

        /* The first mapping of a file has its start. The fields are "START-END MODE OFFSET". */
        if (!file || strcmp(file, last) == 0)
            continue;
        last = file;
        if (strstr(line, "p 00000000 "))
            search_mapping(search, strtoull(line, NULL, 16), file);
    }
    return rc;
}

static enum interpreter_verdict set_up_reader(const struct search *search, struct reader *reader,
                                              struct interpreter_name *name)
{
    struct remote *remote = reader_remote(reader);
    const uint64_t *addresses = search->addresses;
    uint64_t version = remote_word(remote, addresses[VERSION], 0);
    int minor = addresses[VERSION] ? (int)(version >> 16 & 255) : addresses[SINCE_3_10] ? 10 : 9;
    bool is_early = addresses[VERSION] && (version >> 4 & 15) < RELEASE_CANDIDATE;

    /* Nothing can be read while the dynamic linker is still mapping the file. */
    if (!remote_word(remote, addresses[CODE_TYPE], 0) &&
        !remote_word(remote, addresses[CODE_TYPE], 24))
        return remote->refused ? INTERPRETER_REFUSED : INTERPRETER_NONE;
    if (addresses[VERSION] && version >> 24 != 3)
        return INTERPRETER_NONE;
    snprintf(name->text, sizeof(name->text), "%sPython 3.%d", is_early ? "a preview of " : "",
             minor);
    if (is_early || !layout_find(remote, addresses[RUNTIME], minor, &reader->layout))
        return INTERPRETER_UNSUPPORTED;
    reader->runtime = addresses[RUNTIME];
    reader->code_type = addresses[CODE_TYPE];
    return INTERPRETER_READABLE;
}

enum interpreter_verdict interpreter_find(struct interpreter_files *files, struct reader *reader,
                                          struct interpreter_name *name)
{
    struct search search = {files, reader_remote(reader)->pid};
    const char *other = NULL;
    int rc = search_maps(&search);

    *name = (struct interpreter_name){""};
    if (rc == -EACCES || rc == -EPERM)
        return INTERPRETER_REFUSED;
    if (search.is_pypy)
        other = "PyPy";
    else if (!search.addresses[CODE_TYPE])
        return INTERPRETER_NONE;
    else if (search.is_32_bit)
        other = "a 32-bit Python";
    else if (!search.addresses[RUNTIME] || !search.addresses[SINCE_3_9])
        other = "a Python older than 3.9";
    snprintf(name->text, sizeof(name->text), "%s", other ? other : "Python");
    return other ? INTERPRETER_UNSUPPORTED : set_up_reader(&search, reader, name);
}

void interpreter_files_free(struct interpreter_files *files)
{
    ARRAY_FREE(&files->files);
    map_free(&files->by_identity);
    buffer_free(&files->maps);
}
