#include "record/capture/ptrace/untraceable.h"

#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"

enum {
    CACHE_LIMIT = 4096
};

/* A string table holds each name with its NUL, and may share the end of a longer one. */
static bool has_symbol(const Elf_Data *names, const char *name)
{
    return memmem(names->d_buf, names->d_size, name, strlen(name) + 1) != NULL;
}

static enum untraceable_reason check_names(const Elf_Data *names)
{
    static const char *const sanitizers[] = {"__asan_init", "__lsan_init", "__hwasan_init"};
    static const char tracer[] = "\0ptrace";

    for (size_t i = 0; i < COUNT_OF(sanitizers); i++)
        if (has_symbol(names, sanitizers[i]))
            return UNTRACEABLE_SANITIZER;
    /* Go makes its system calls without the C library. */
    bool traces = memmem(names->d_buf, names->d_size, tracer, sizeof(tracer)) ||
                  has_symbol(names, "syscall.PtraceAttach");
    return traces ? UNTRACEABLE_TRACER : UNTRACEABLE_NONE;
}

/* Only symbol names count: a compiler has "__asan_init" among its constants. */
static enum untraceable_reason check_symbols(int fd)
{
    enum untraceable_reason reason = UNTRACEABLE_NONE;
    GElf_Shdr header;

    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    for (Elf_Scn *section = NULL; elf && !reason && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_STRTAB)
            continue;
        const Elf_Data *names = elf_rawdata(section, NULL);
        if (names && names->d_buf)
            reason = check_names(names);
    }
    elf_end(elf);
    return reason;
}

/* Tracers whose calls are in a library, or that are often linked statically and stripped. */
static bool is_known_tracer(const char *name)
{
    static const char *const tracers[] = {"gdb",   "gdbserver",   "strace",   "ltrace",
                                          "lldb",  "lldb-server", "rr",       "dlv",
                                          "proot", "py-spy",      "runchart", "eu-stack"};

    for (size_t i = 0; i < COUNT_OF(tracers); i++) {
        size_t length = strlen(tracers[i]);
        if (strncmp(name, tracers[i], length) == 0 && (name[length] == '\0' || name[length] == '-'))
            return true;
    }
    return false;
}

static bool changes_identity(const struct stat *file)
{
    return ((file->st_mode & S_ISUID) && file->st_uid != geteuid()) ||
           ((file->st_mode & S_ISGID) && (file->st_mode & S_IXGRP) && file->st_gid != getegid());
}

static enum untraceable_reason check_file(int proc, const char *link, const struct stat *file)
{
    int fd = openat(proc, link, O_RDONLY | O_CLOEXEC);
    enum untraceable_reason reason;
    char path[4096] = "";

    if (fd < 0)
        return UNTRACEABLE_UNREADABLE;
    const char *name =
        readlinkat(proc, link, path, sizeof(path) - 1) > 0 ? strrchr(path, '/') : NULL;
    /* A tracer that is root takes nothing away. */
    if (geteuid() != 0 &&
        (changes_identity(file) || fgetxattr(fd, "security.capability", NULL, 0) > 0))
        reason = UNTRACEABLE_PRIVILEGED;
    else
        reason = check_symbols(fd);
    if (!reason && name && is_known_tracer(name + 1))
        reason = UNTRACEABLE_TRACER;
    close(fd);
    return reason;
}

/* How an interpreter is run to test a sanitized extension. */
static bool preloads_sanitizer(const struct exec_stack *stack)
{
    const char *end = stack->environment + stack->environment_size;

    for (const char *entry = stack->environment; entry < end; entry += strlen(entry) + 1)
        if (text_starts_with(entry, "LD_PRELOAD="))
            return strstr(entry, "asan") || strstr(entry, "lsan");
    return false;
}

/* runchart traces only in `env`, and in `record` of a command. With --ready-fd it is the tracker's.
 */
static bool will_not_trace(const char *argv, size_t size)
{
    size_t first = argv ? strnlen(argv, size) + 1 : size;

    if (first >= size || strcmp(text_base_name(argv), "runchart") != 0)
        return false;
    for (size_t at = first; at < size && strcmp(argv + at, "--") != 0;
         at += strnlen(argv + at, size - at) + 1)
        if (strcmp(argv + at, "--ready-fd") == 0)
            return true;
    return argv[first] != '-' && strcmp(argv + first, "record") != 0 &&
           strcmp(argv + first, "env") != 0;
}

enum untraceable_reason untraceable_check(struct untraceable_cache *cache, int proc, pid_t pid,
                                          const struct exec_stack *stack)
{
    struct stat file;
    char link[32];

    snprintf(link, sizeof(link), "%d/exe", pid);
    if (fstatat(proc, link, &file, 0) < 0)
        return errno == EACCES ? UNTRACEABLE_UNREADABLE : UNTRACEABLE_NONE;

    int64_t identity[] = {(int64_t)file.st_dev, (int64_t)file.st_ino, file.st_size,
                          file.st_ctim.tv_sec,  file.st_ctim.tv_nsec, file.st_mode};
    uint64_t key = hash_bytes(identity, sizeof(identity));
    const uint64_t *cached = map_find(&cache->reasons, key);
    enum untraceable_reason reason =
        cached ? (enum untraceable_reason) * cached : check_file(proc, link, &file);
    if (!cached) {
        if (cache->reasons.count >= CACHE_LIMIT)
            map_clear(&cache->reasons);
        map_put(&cache->reasons, key, reason);
    }
    if (reason == UNTRACEABLE_TRACER && will_not_trace(stack->argv, stack->argv_size))
        reason = UNTRACEABLE_NONE;
    return !reason && preloads_sanitizer(stack) ? UNTRACEABLE_SANITIZER : reason;
}

bool untraceable_for_good(const char *program)
{
    char *path = file_find_program(program);
    struct stat file;
    bool sealed =
        path && stat(path, &file) == 0 && changes_identity(&file) && access(path, R_OK) < 0;

    free(path);
    return sealed;
}

void untraceable_cache_free(struct untraceable_cache *cache)
{
    map_free(&cache->reasons);
}
