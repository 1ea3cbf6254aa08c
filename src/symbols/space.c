#include "symbols/space.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/unknown.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

/* Files that nothing maps are kept up to this number, for the next process that runs them. */
enum {
    SPARE_FILES = 64
};

struct code_file {
    const char *path;
    uint64_t inode; /* as the mapping gave it */
    struct stat status;
    struct module *module; /* NULL if it is not code that can be read */
    size_t users;
};

int symbols_open_regular(const char *path, struct stat *status)
{
    /* Opening a device or a pipe could act on it, or wait. */
    if (stat(path, status) < 0 || !S_ISREG(status->st_mode))
        return -1;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0 && (fstat(fd, status) < 0 || !S_ISREG(status->st_mode)))
        file_close(&fd);
    return fd;
}

static void free_file(struct code_file *file)
{
    module_free(file->module);
    free(file);
}

static void drop_oldest_spare(struct symbols *symbols)
{
    struct code_file **oldest = NULL;
    size_t spare = 0;

    ARRAY_EACH(file, &symbols->files) {
        if ((*file)->users == 0 && spare++ == 0)
            oldest = file;
    }
    if (spare <= SPARE_FILES)
        return;
    free_file(*oldest);
    symbols->files.count--;
    memmove(oldest, oldest + 1,
            (size_t)(symbols->files.items + symbols->files.count - oldest) * sizeof(*oldest));
}

/* Takes over the module, also if it fails. */
static struct code_file *add_file(struct symbols *symbols, struct code_file contents)
{
    struct code_file *file = malloc(sizeof(*file));

    drop_oldest_spare(symbols);
    if (!file || !ARRAY_PUSH(&symbols->files, file)) {
        module_free(contents.module);
        free(file);
        return NULL;
    }
    *file = contents;
    return file;
}

void symbols_add_image(struct symbols *symbols, const char *name, const void *bytes, size_t size)
{
    add_file(symbols, (struct code_file){.path = pool_add_text(&symbols->paths, name),
                                         .module = module_read_image(bytes, size),
                                         .users = 1});
}

void symbols_free(struct symbols *symbols)
{
    ARRAY_EACH(file, &symbols->files)
        free_file(*file);
    ARRAY_FREE(&symbols->files);
    pool_free(&symbols->paths);
    buffer_free(&symbols->made_name);
}

static bool same_contents(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* The newest file read for the mapping's path: one with that status, or else with its inode. */
static struct code_file *find_file(const struct symbols *symbols, const struct mapping *mapping,
                                   const struct stat *status)
{
    for (size_t i = symbols->files.count; i-- > 0;) {
        struct code_file *file = symbols->files.items[i];
        if (file->path == mapping->path &&
            (status ? same_contents(&file->status, status) : file->inode == mapping->inode))
            return file;
    }
    return NULL;
}

static bool is_after(struct timespec time, int64_t wall_ns)
{
    struct timespec other = clock_to_timespec(wall_ns);

    return time.tv_sec != other.tv_sec ? time.tv_sec > other.tv_sec : time.tv_nsec > other.tv_nsec;
}

/*
 * Inode numbers alone cannot tell: they are used again at once, and layered file systems show
 * two for one file. A time of writing in the future comes from another machine's clock.
 */
static bool was_replaced(const struct mapping *mapping, const struct stat *status)
{
    if (!known(mapping->wall_ns) || !is_after(status->st_ctim, mapping->wall_ns))
        return false;
    return status->st_ino != mapping->inode ||
           (is_after(status->st_mtim, mapping->wall_ns) &&
            !is_after(status->st_mtim, clock_read_ns(CLOCK_REALTIME)));
}

static struct code_file *read_file(struct symbols *symbols, const struct mapping *mapping,
                                   const char *root)
{
    struct code_file contents = {.path = mapping->path, .inode = mapping->inode}, *file = NULL;
    char path[PATH_MAX + 32];

    snprintf(path, sizeof(path), "%s%s", root, mapping->path);
    int fd = symbols_open_regular(path, &contents.status);
    if (fd >= 0 && !was_replaced(mapping, &contents.status)) {
        file = find_file(symbols, mapping, &contents.status);
        if (!file) {
            contents.module = module_read_file(fd, path);
            file = add_file(symbols, contents);
        }
        if (!known(mapping->wall_ns) && mapping->inode != contents.status.st_ino &&
            !symbols->uncertain_path)
            symbols->uncertain_path = mapping->path;
    }
    file_close(&fd);
    return file;
}

static void look_up(struct address_space *space, struct mapping *mapping)
{
    struct symbols *symbols = space->symbols;
    bool is_file = mapping->path[0] != '[';
    struct code_file *file = NULL;

    if (is_file && space->root[0])
        file = read_file(symbols, mapping, space->root);
    if (is_file && !file)
        file = read_file(symbols, mapping, "");
    /* A program that has been deleted since may have been read while it was there. */
    if (!file && !(is_file && access(mapping->path, F_OK) == 0))
        file = find_file(symbols, mapping, NULL);
    if (file)
        file->users++;
    if (is_file && !(file && file->module) && !symbols->missing_path)
        symbols->missing_path = mapping->path;
    mapping->file = file;
    mapping->looked_up = true;
}

/* The index of the first mapping that ends after the address. */
static size_t first_after(const struct address_space *space, uint64_t address)
{
    size_t low = 0, high = space->mappings.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (space->mappings.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct mapping part_of(struct mapping whole, uint64_t start, uint64_t end)
{
    whole.offset += start - whole.start;
    whole.start = start;
    whole.end = end;
    if (whole.file)
        whole.file->users++;
    return whole;
}

static void release(const struct mapping *mapping)
{
    if (mapping->file)
        mapping->file->users--;
}

static bool is_anonymous(const char *path)
{
    return !path || !*path || strcmp(path, "//anon") == 0 || text_starts_with(path, "[anon") ||
           text_starts_with(path, "/memfd:") || text_starts_with(path, "/dev/zero") ||
           text_starts_with(path, "/anon_hugepage") || strcmp(path, "[heap]") == 0;
}

bool address_space_map(struct address_space *space, struct mapping mapping)
{
    struct mapping pieces[3];
    size_t first = first_after(space, mapping.start), last = first, count = 0;

    if (mapping.end <= mapping.start)
        return true;
    if (!ARRAY_RESERVE(&space->mappings, space->mappings.count + 2))
        return false;
    mapping.path =
        is_anonymous(mapping.path) ? NULL : pool_add_text(&space->symbols->paths, mapping.path);

    struct mapping *all = space->mappings.items;
    while (last < space->mappings.count && all[last].start < mapping.end)
        last++;
    if (first < last && all[first].start < mapping.start)
        pieces[count++] = part_of(all[first], all[first].start, mapping.start);
    pieces[count++] = part_of(mapping, mapping.start, mapping.end);
    if (first < last && all[last - 1].end > mapping.end)
        pieces[count++] = part_of(all[last - 1], mapping.end, all[last - 1].end);
    for (size_t i = first; i < last; i++)
        release(&all[i]);
    memmove(all + first + count, all + last, (space->mappings.count - last) * sizeof(*all));
    memcpy(all + first, pieces, count * sizeof(*all));
    space->mappings.count += count - (last - first);
    return true;
}

bool address_space_map_line(struct address_space *space, const char *line, int64_t wall_ns)
{
    struct mapping mapping = {.wall_ns = wall_ns};
    char access[5];
    int path_at = 0;

    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping.start,
               &mapping.end, access, &mapping.offset, &mapping.inode, &path_at) < 5)
        return false;
    mapping.path = line + path_at;
    return !strchr(access, 'x') || address_space_map(space, mapping);
}

bool address_space_copy(struct address_space *to, const struct address_space *from)
{
    ARRAY_EACH(mapping, &from->mappings) {
        if (!address_space_map(to, *mapping))
            return false;
    }
    return true;
}

void address_space_clear(struct address_space *space)
{
    ARRAY_EACH(mapping, &space->mappings)
        release(mapping);
    ARRAY_FREE(&space->mappings);
    symbol_table_free(&space->jit);
    space->jit = (struct symbol_table){0};
    space->jit_bytes_read = 0;
}

void address_space_refresh_jit(struct address_space *space)
{
    struct stat status;
    struct buffer text = {0};
    int fd = space->jit_path[0] ? symbols_open_regular(space->jit_path, &status) : -1;

    if (fd >= 0 && status.st_size > space->jit_bytes_read) {
        size_t wanted = (size_t)(status.st_size - space->jit_bytes_read);
        ssize_t size =
            buffer_reserve(&text, wanted) ? pread(fd, text.data, wanted, space->jit_bytes_read) : 0;
        text.size = (size_t)MAX(size, 0);
        space->jit_bytes_read += (off_t)symbol_table_add_jit_map(&space->jit, buffer_text(&text));
    }
    buffer_free(&text);
    file_close(&fd);
}

struct code_place address_space_locate(struct address_space *space, uint64_t address)
{
    size_t index = first_after(space, address);
    struct code_place place = {.address = address};

    if (index == space->mappings.count || space->mappings.items[index].start > address)
        return place;
    struct mapping *mapping = &space->mappings.items[index];
    place.mapping = mapping;
    if (!mapping->path)
        return place;
    if (!mapping->looked_up)
        look_up(space, mapping);
    place.module = mapping->file ? mapping->file->module : NULL;
    place.address = address - mapping->start + mapping->offset;
    if (place.module)
        place.address = module_address(place.module, place.address);
    return place;
}

struct code_name address_space_name(struct address_space *space, uint64_t address)
{
    struct code_place place = address_space_locate(space, address);
    struct code_name name = {.module = place.mapping ? place.mapping->path : NULL};
    struct buffer *made = &space->symbols->made_name;

    if (place.module)
        name.function = module_function(place.module, place.address);
    if (!name.function && (name.function = symbol_table_find(&space->jit, address)))
        name.module = "[jit]";
    name.named = name.function != NULL;
    if (name.named)
        return name;
    if (place.module)
        place.address = module_function_start(place.module, place.address);
    buffer_clear(made);
    if (name.module)
        buffer_printf(made, "%s+", text_base_name(name.module));
    buffer_printf(made, "0x%" PRIx64, place.address);
    name.function = buffer_text(made);
    return name;
}
