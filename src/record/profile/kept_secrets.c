#include "record/profile/kept_secrets.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "record/secrets/secrets.h"

#define FIRST_PROCESS "\nprocess "
#define NEXT_PROCESS "\";process "

/* py-spy joins the arguments with blanks, so nothing tells where a secret ends: the rest goes too.
 */
static void append_command(struct buffer *out, const char *command)
{
    size_t start = out->size;

    secrets_mask_text(out, command);
    const char *masked = buffer_text(out) + start, *mask = strstr(masked, SECRET_MASK);
    if (!out->failed && mask && strcmp(masked, command) != 0)
        out->size = start + (size_t)(mask - masked) + strlen(SECRET_MASK);
}

/* Where the next `process 123:"` begins, with the text that leads up to it; or NULL. */
static char *find_process(char *text, const char *lead)
{
    for (char *at = text; (at = strstr(at, lead)); at++) {
        const char *pid = at + strlen(lead);
        size_t digits = strspn(pid, "0123456789");
        if (digits > 0 && strncmp(pid + digits, ":\"", 2) == 0)
            return at;
    }
    return NULL;
}

/* process 1:"COMMAND";process 2:"COMMAND";FRAME;FRAME COUNT, where a command may hold any text. */
static void append_stack(struct buffer *out, char *stack)
{
    char *frames = strrchr(stack, '"');

    for (char *command; frames && (command = strchr(stack + 1, '"')) && command < frames;) {
        char *end = find_process(++command, NEXT_PROCESS);

        buffer_append(out, stack, (size_t)(command - stack));
        stack = end ? end : frames;
        *stack = '\0';
        append_command(out, command);
        *stack = '"';
    }
    buffer_puts(out, stack);
}

int kept_secrets_mask_stacks(const char *path, struct error *err)
{
    struct buffer text = {0}, masked = {0};
    struct output output;

    errno = -file_read_all(AT_FDCWD, path, &text);
    int rc = errno ? error_system(err, "cannot read %s", path) : 0;
    buffer_text(&text);
    for (char *stack = text.size > 0 ? text.data : NULL, *end; stack;
         stack = end ? end + 1 : NULL) {
        if ((end = find_process(stack, FIRST_PROCESS)))
            *end = '\0';
        append_stack(&masked, stack);
        if (end)
            buffer_putc(&masked, '\n');
    }
    if (rc == 0)
        rc = masked.failed ? error_no_memory(err) : output_open(&output, path, 0600, err);
    if (rc == 0) {
        fputs(buffer_text(&masked), output.stream);
        rc = output_commit(&output, err);
    }
    buffer_free(&text);
    buffer_free(&masked);
    return rc;
}

int kept_secrets_mask_memory(const char *path, struct error *err)
{
    struct stat file;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    int rc = fd < 0 || fstat(fd, &file) < 0 ? error_system(err, "cannot open %s", path) : 0;

    if (rc == 0 && file.st_size > 0) {
        size_t size = (size_t)file.st_size;
        char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

        if (bytes == MAP_FAILED) {
            rc = error_system(err, "cannot map %s", path);
        } else {
            rc = secrets_overwrite(bytes, size) < 0 ? error_no_memory(err) : 0;
            munmap(bytes, size);
        }
    }
    file_close(&fd);
    return rc;
}
