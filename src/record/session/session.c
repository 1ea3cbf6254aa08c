#include "record/session/session.h"

#include "record/secrets/secrets.h"

static void say(struct session *session, enum say_level level, const char *format, va_list args)
    PRINTF_LIKE(3, 0);

static void say(struct session *session, enum say_level level, const char *format, va_list args)
{
    struct buffer text = {0};

    buffer_vprintf(&text, format, args);
    if (level == SAY_WARNING)
        writer_warn(session->out, "%s", buffer_text(&text));
    session->options->say(level, buffer_text(&text));
    buffer_free(&text);
}

void session_warn(struct session *session, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    say(session, SAY_WARNING, format, args);
    va_end(args);
}

void session_note(struct session *session, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    say(session, SAY_NOTE, format, args);
    va_end(args);
}

const char *session_mask(const struct session *session, const char *text, struct buffer *scratch)
{
    if (session->options->keep_secrets)
        return text;
    buffer_clear(scratch);
    secrets_mask_text(scratch, text);
    return scratch->failed ? SECRET_MASK : buffer_text(scratch);
}
