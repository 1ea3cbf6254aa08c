#include "record/environment/commit.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define LINK_PREFIX "gitdir: "
#define REFERENCE_PREFIX "ref: "
#define MOST_PACKED_BYTES (64 << 20) /* so that the command is not kept waiting */

enum {
    MOST_REFERENCES = 5 /* one after another, as in git */
};

/* Opening a pipe or a device in a file's place could block. */
static bool is_small_file(int dir, const char *path)
{
    struct stat about;

    return fstatat(dir, path, &about, 0) == 0 && S_ISREG(about.st_mode) &&
           about.st_size <= MOST_PACKED_BYTES;
}

static bool read_line(int dir, const char *path, char line[PATH_MAX])
{
    if (!is_small_file(dir, path) || file_read_small(dir, path, line, PATH_MAX) <= 0)
        return false;
    line[strcspn(line, "\r\n")] = '\0';
    return true;
}

static int open_folder(int dir, const char *path)
{
    return openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* In a linked worktree or a submodule, .git is a file that names the folder. */
static int open_git_folder(const char *checkout)
{
    char line[PATH_MAX];
    int top = open_folder(AT_FDCWD, *checkout ? checkout : "/"), git = open_folder(top, ".git");

    if (git < 0 && read_line(top, ".git", line) && text_starts_with(line, LINK_PREFIX))
        git = open_folder(top, line + strlen(LINK_PREFIX));
    file_close(&top);
    return git;
}

static bool take_id(const char *text, struct commit *out)
{
    size_t length = strspn(text, "0123456789abcdef");

    snprintf(out->id, sizeof(out->id), "%.*s", (int)length, text);
    return length == 40 || length == 64;
}

/* Its lines are "ID NAME". */
static bool find_packed(int common, const char *name, struct commit *out)
{
    struct buffer packed = {0}, ending = {0};
    const char *at = NULL;

    buffer_printf(&ending, " %s\n", name);
    if (is_small_file(common, "packed-refs") && file_read_all(common, "packed-refs", &packed) == 0)
        at = strstr(buffer_text(&packed), buffer_text(&ending));
    while (at && at > packed.data && at[-1] != '\n')
        at--;
    bool found = at && !ending.failed && take_id(at, out);
    buffer_free(&packed);
    buffer_free(&ending);
    return found;
}

/* A linked worktree has its own HEAD, and shares the branches in `common`. */
static bool resolve_head(int git, int common, struct commit *out)
{
    char name[PATH_MAX] = "HEAD", line[PATH_MAX];

    for (int depth = 0; depth < MOST_REFERENCES; depth++) {
        if (!read_line(git, name, line) && !read_line(common, name, line))
            return find_packed(common, name, out);
        if (!text_starts_with(line, REFERENCE_PREFIX "refs/"))
            return take_id(line, out);
        snprintf(name, sizeof(name), "%s", line + strlen(REFERENCE_PREFIX));
    }
    return false;
}

bool commit_of_working_folder(struct commit *out)
{
    char path[PATH_MAX];
    int git = -1;

    if (!getcwd(path, sizeof(path)))
        return false;
    for (char *slash; (git = open_git_folder(path)) < 0 && (slash = strrchr(path, '/'));)
        *slash = '\0';
    if (git < 0)
        return false;
    int common = open_folder(git, read_line(git, "commondir", path) ? path : ".");
    bool found = resolve_head(git, common, out);
    file_close(&common);
    file_close(&git);
    return found;
}
