#include "record/restore.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum {
    BLOCK_BYTES = 32768
};

int restore_folder_of(const char *path, struct error *err)
{
    char *folder = strndup(path, (size_t)(text_base_name(path) - path));
    int rc = folder ? file_make_folders(folder, err) : error_no_memory(err);

    free(folder);
    return rc;
}

/* Relative names lead nowhere from a folder that was removed, even if it has been made again. */
static void restore_working_folder(const char *folder)
{
    char *current = getcwd(NULL, 0);

    if (!current && folder && file_make_folders(folder, NULL) == 0 && chdir(folder) < 0)
        return;
    free(current);
}

static bool have_same_bytes(int a, int b)
{
    char of_a[BLOCK_BYTES], of_b[BLOCK_BYTES];

    for (off_t at = 0;; at += BLOCK_BYTES) {
        ssize_t size = pread(a, of_a, BLOCK_BYTES, at);

        if (size < 0 || pread(b, of_b, BLOCK_BYTES, at) != size ||
            memcmp(of_a, of_b, (size_t)size) != 0)
            return false;
        if (size < BLOCK_BYTES)
            return true;
    }
}

/* Whether the name still leads to the file that was written, as far as the job lets that be seen.
 */
static bool is_in_place(const struct destination *destination)
{
    struct stat written, named;

    if (fstat(destination->fd, &written) < 0 || written.st_nlink == 0)
        return false;
    if (stat(destination->path, &named) < 0)
        return errno == EACCES;
    return named.st_dev == written.st_dev && named.st_ino == written.st_ino;
}

static int write_copy(int source, const char *path, struct error *err)
{
    char block[BLOCK_BYTES];
    struct output copy;
    ssize_t size;
    int rc = restore_folder_of(path, err);

    if (rc == 0)
        rc = output_open(&copy, path, DESTINATION_MODE, err);
    if (rc != 0)
        return rc;
    for (off_t at = 0; (size = pread(source, block, sizeof(block), at)) > 0; at += size)
        fwrite(block, 1, (size_t)size, copy.stream);
    if (size == 0)
        return output_commit(&copy, err);
    rc = error_system(err, "cannot bring back %s", path);
    output_discard(&copy);
    return rc;
}

static int put_back(const struct destination *destination, int source, struct error *err)
{
    if (!is_in_place(destination)) {
        if (destination_is_being_recorded(destination->path))
            return error_set(err, -EBUSY, "another runchart is recording into %s",
                             destination->path);
        /* A link that the job has put there may lead to a file of its own. */
        if (!destination->is_link)
            unlink(destination->path);
    }
    return write_copy(source, destination->path, err);
}

/* Beside its place, or else in a new temporary folder. */
static int put_elsewhere(struct destination *destination, int source, struct error *err)
{
    char folder[] = "/tmp/runchart-XXXXXX";
    struct buffer path = {0};

    buffer_printf(&path, "%s.%d", destination->path, getpid());
    int rc = write_copy(source, buffer_text(&path), NULL);
    if (rc < 0 && mkdtemp(folder)) {
        buffer_clear(&path);
        buffer_printf(&path, "%s/%s", folder, text_base_name(destination->path));
        if ((rc = write_copy(source, buffer_text(&path), NULL)) < 0)
            rmdir(folder);
    }
    if (rc == 0 && !path.failed) {
        error_prepend(err, "the recording is in %s instead", buffer_text(&path));
        free(destination->path);
        destination->path = buffer_take(&path);
    }
    buffer_free(&path);
    return rc < 0 ? rc : 1;
}

int restore_recording(struct destination *destination, struct error *err)
{
    struct stat status;
    char name[32];

    if (!destination->kept || !destination->regular)
        return 0;
    restore_working_folder(destination->working_folder);
    fchmod(destination->fd, DESTINATION_MODE);
    snprintf(name, sizeof(name), "/dev/fd/%d", destination->fd);
    int written = open(name, O_RDONLY | O_CLOEXEC), rc = 0;
    bool has_spare =
        destination->spare && fstat(fileno(destination->spare), &status) == 0 && status.st_size > 0;
    int source = has_spare ? fileno(destination->spare) : written;

    if (!is_in_place(destination) || (has_spare && !have_same_bytes(source, written)))
        rc = put_back(destination, source, err);
    if (rc < 0)
        rc = put_elsewhere(destination, source, err);
    file_close(&written);
    return rc;
}

void restore_replaced_file(struct destination *destination)
{
    struct stat replaced;

    if (!destination->kept || !destination->regular)
        return;
    destination->kept = false;
    if (fstat(destination->replaced_fd, &replaced) < 0) {
        unlink(destination->path);
    } else if (write_copy(destination->replaced_fd, destination->path, NULL) == 0) {
        chmod(destination->path, replaced.st_mode & ALLPERMS);
        utimes(destination->path, (struct timeval[]){{replaced.st_atime}, {replaced.st_mtime}});
    }
}
