#include "report/file.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "report/page/page.h"

bool report_format_find(const char *name, struct report_format *format)
{
    *format = (struct report_format){!strcasecmp(name, "html") || !strcasecmp(name, "htm")};
    return format->is_page || picture_format_find(name, &format->picture);
}

int report_format_of(const char *path, struct report_format *format, struct error *err)
{
    const char *dot = strrchr(text_base_name(path), '.');

    if (dot && report_format_find(dot + 1, format))
        return 0;
    return error_set(err, -EINVAL,
                     "cannot tell what to write to %s: end it in .html, .svg, .png or .pdf", path);
}

int report_file_check(const char *path, struct error *err)
{
    struct report_format format;
    struct buffer folder = {0};
    struct stat status;
    int rc = report_format_of(path, &format, err);

    buffer_append(&folder, path, (size_t)(text_base_name(path) - path));
    buffer_putc(&folder, '.');
    if (rc == 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        rc = error_set(err, -EISDIR, "cannot write %s: it is a folder", path);
    if (rc == 0 && access(buffer_text(&folder), W_OK) != 0)
        rc = error_system(err, "cannot write %s", path);
    buffer_free(&folder);
    return rc;
}

int report_file_write(const struct run *run, const char *path, struct error *err)
{
    struct report_format format;
    int rc = report_format_of(path, &format, err);

    if (rc != 0)
        return rc;
    if (format.is_page)
        return page_write(run, NULL, path, err);

    struct picture_options options = {.format = format.picture, .min_duration_ns = UNKNOWN};
    return picture_write(run, &options, path, err);
}
