/* Secrets that announce themselves, whatever the program: a name before them, or their shape. */
#include "record/secrets/find.h"
#include "record/secrets/rules.h"
#include "record/secrets/unescape.h"

enum {
    DEEPEST_QUOTES = 6,
    LONGEST_LOGIN = 256,
    LONGEST_PORT = 5
};

/* The whole text, or what stands between two quotation marks in it. */
struct quotation {
    struct span mark; /* the opening one; empty for the whole text */
    const char *end;
    const char *first_word_end; /* NULL for a script */
};

struct scan {
    struct found_secrets *found;
    struct span text;
    struct quotation quotations[DEEPEST_QUOTES], *inner;
    bool after_secret_name; /* as in {"name": "PASSWORD", "value": ...} */
    bool after_pragma;      /* as in PRAGMA key = ... */
    bool after_identified;  /* as in IDENTIFIED WITH plugin BY ... */
};

static const char *add(struct scan *scan, const char *at, const char *end)
{
    found_add(scan->found, (struct span){at, end});
    return end;
}

static char byte_before(const struct scan *scan, const char *at)
{
    return at > scan->text.at ? at[-1] : '\0';
}

/* Enters the quotation if the mark is closed, and returns where to go on. */
static const char *pass_quote(struct scan *scan, struct span mark)
{
    const char *close = quote_close(mark, scan->inner->end);

    if (close < scan->inner->end && scan->inner < scan->quotations + DEEPEST_QUOTES - 1)
        *++scan->inner = (struct quotation){mark, close, skip_to(mark.end, close, BLANKS ";,&?")};
    return mark.end;
}

/* `at` follows "://". Without a password the user may be a token, where the scheme has such. */
static const char *scan_url(struct scan *scan, struct span scheme, const char *at)
{
    const char *end = skip_to(at, scan->inner->end, "/" BLANKS), *colon = skip_to(at, end, ":");

    /* What follows the colon is no port, so the slash is one of a password's. */
    if (colon < end && skip_to(at, end, "@[") == end &&
        !(isdigit((unsigned char)colon[colon + 1 < end]) &&
          skip_over(colon + 1, end, DIGITS) == skip_name(colon + 1, end)))
        end = skip_to(end, end + MIN(LONGEST_LOGIN, scan->inner->end - end), "@" BLANKS);
    const char *sign = end < scan->inner->end && *end == '@' ? end + 1 : end;

    while (sign > at && sign[-1] != '@')
        sign--;
    if (sign == at || span_starts_with((struct span){sign, scan->inner->end}, "sha256:"))
        return at;
    if (colon + 1 < --sign)
        return add(scan, colon + 1, sign);
    return span_in_any_case(scheme, "*ssh sftp ftp rsync postgres* mysql* abfs* wasb*")
               ? sign
               : add(scan, at, MIN(colon, sign));
}

/* USER:PASSWORD@HOST without a scheme, as in a proxy's address or a Go program's data source. */
static void scan_login(struct scan *scan, const char *sign)
{
    struct span host = {sign + 1, skip_name(sign + 1, scan->inner->end)};
    const char *start = sign;

    if (host.at == host.end || host.end == scan->inner->end || span_in(host, "sha256 sha512") ||
        !(*host.end == '(' || (*host.end == ':' && host.end + 1 < scan->inner->end &&
                               isdigit((unsigned char)host.end[1]))))
        return;
    while (start > scan->inner->mark.end && sign - start < LONGEST_LOGIN &&
           !is_one_of(start[-1], BLANKS))
        start--;
    struct span login = {start, sign};
    const char *colon = skip_to(start, sign, ":");
    if (colon < sign && !span_find(login, "://") && !span_find(login, "jdbc:"))
        add(scan, colon + 1, sign);
}

/* jdbc:oracle:thin:USER/PASSWORD@..., where `at` follows "oracle". */
static const char *scan_oracle(struct scan *scan, const char *at)
{
    const char *end = at + MIN(LONGEST_LOGIN, scan->inner->end - at);
    const char *sign = skip_to(at, end, "@" BLANKS), *slash = skip_to(at, sign, "/");

    return sign < end && *sign == '@' && slash < sign ? add(scan, slash + 1, sign) : at;
}

/* In a list of fields, a separator that no further NAME= follows is part of the value. */
static const char *field_end(const char *at, const char *end, char separator)
{
    if (at < end && *at == '{')
        at = skip_to(at, end, "}");
    for (; at < end; at++) {
        const char *next = at + 1;

        if (*at != separator)
            continue;
        while (next < end && (is_name_byte(*next) || *next == ' '))
            next++;
        if (next > at + 1 && next + 1 < end && *next == '=' && next[1] != '=')
            break;
    }
    return at;
}

/* Where the unquoted value of NAME=VALUE ends. */
static const char *assigned_end(const struct scan *scan, struct span name, const char *value)
{
    const char *end = scan->inner->end;
    char before = byte_before(scan, name.at);
    bool is_shell = !scan->inner->first_word_end;

    if (before == '?' || before == '&')
        return field_end(value, shell_word_end(value, end), '&');
    if (before == ';' || before == ',')
        return field_end(value, is_shell ? shell_word_end(value, end) : end, before);
    if (!is_shell && name.at < scan->inner->first_word_end)
        return end;
    if (!is_shell && byte_before(scan, name.at - (before == ' ')) == ';')
        return field_end(value, end, ';');
    return field_end(value, shell_word_end(value, end), ';');
}

/* Whether NAME:VALUE is rather a host and its port, an image and its tag, or two paths. */
static bool is_address(const struct scan *scan, enum name_kind kind, struct span name)
{
    const char *value = name.end + 1, *end = scan->inner->end;
    const char *digits = skip_over(value + (*value == 'v'), end, DIGITS);
    char before = byte_before(scan, name.at);
    bool in_path =
        before == '/' && name.at - 1 > scan->inner->mark.end && !is_one_of(name.at[-2], BLANKS);

    if (in_path || kind != NAME_EVERYDAY)
        return in_path;
    return before == ':' || *value == '/' ||
           (digits > value && digits - value <= LONGEST_PORT &&
            (digits == end || is_one_of(*digits, BLANKS "/:,.")));
}

static struct span quoted_value(const struct scan *scan, struct span mark)
{
    return (struct span){mark.end, quote_close(mark, scan->inner->end)};
}

/* A secret's name, then = or :, as in an option, an assignment, a header or a JSON object. */
static const char *scan_value(struct scan *scan, enum name_kind kind, struct span name)
{
    const char *after = name.end;
    bool is_quoted = scan->inner > scan->quotations && name.end == scan->inner->end;

    if (is_quoted) {
        after += span_length(scan->inner->mark);
        scan->inner--;
    }
    const char *end = scan->inner->end, *sign = skip_over(after, end, " \t]");
    scan->after_secret_name = sign < end && *sign == ',';
    if (sign + 1 >= end || !is_one_of(*sign, "=:") ||
        (*sign == ':' && (sign[1] == ':' || (sign == name.end && is_address(scan, kind, name)))))
        return after;

    const char *start = sign + 1;
    if (sign > name.end || *sign == ':')
        start = skip_over(start + is_one_of(*start, ">="), end, " \t");
    struct span mark = quote_at(start, end), value = {start, end};
    const char *next;
    if (mark.at < mark.end) {
        value = quoted_value(scan, mark);
        next = MIN(value.end + span_length(mark), end);
        /* A shell joins what follows the quotation to it. */
        if (*sign == '=' && next < end && !is_one_of(*next, BLANKS ";,&|)]}")) {
            value = (struct span){start, assigned_end(scan, name, start)};
            next = value.end;
        }
    } else if (*sign == '=') {
        /* A pair, as in auth=("me", "SECRET"), has a blank in it. */
        const char *close = start < end && *start == '(' ? skip_to(start, end, ")") : end;
        next = value.end = MAX(assigned_end(scan, name, start), close < end ? close + 1 : start);
    } else if (is_quoted && start < end && is_one_of(*start, "{[")) {
        next = value.end = MIN(skip_to(start, end, *start == '{' ? "}" : "]") + 1, end);
    } else {
        next = value.end = skip_to(start, end, is_quoted ? ",}\n" : "\n");
    }
    if (!rules_is_harmless(kind, name, value))
        add(scan, value.at, value.end);
    return next;
}

/* A word that the secret simply follows: Bearer X, PASSWORD 'X', IDENTIFIED BY 'X', <token>X<. */
static const char *scan_phrase(struct scan *scan, enum name_kind kind, struct span word)
{
    const char *end = scan->inner->end, *next = skip_over(word.end, end, " \t(");
    struct span mark = quote_at(next, end);
    bool is_by = scan->after_identified && span_in_any_case(word, "by");

    if (next == end)
        return word.end;
    if (kind != NAME_ORDINARY && byte_before(scan, word.at) == '<' && *word.end == '>')
        return add(scan, word.end + 1, skip_to(word.end, end, "<"));
    if (next > word.end && mark.at < mark.end && (is_by || kind == NAME_PASSWORD)) {
        struct span value = quoted_value(scan, mark);
        return MIN(add(scan, value.at, value.end) + span_length(mark), end);
    }
    if (next > word.end && (is_by || span_in_any_case(word, "bearer")))
        return add(scan, next, shell_word_end(next, end));
    return word.end;
}

static const char *scan_private_key(struct scan *scan, const char *at)
{
    const char *header_end = skip_to(at, scan->text.end, "-");

    if (!span_find((struct span){at, header_end}, "PRIVATE KEY"))
        return at;
    const char *body = skip_over(header_end, scan->text.end, "-");
    const char *footer = span_find((struct span){body, scan->text.end}, "-----END");
    return add(scan, body, footer ? footer : scan->text.end);
}

/* Finds whatever the word announces, and returns where to go on. */
static const char *scan_word(struct scan *scan, struct span word)
{
    struct span rest = {word.end, scan->inner->end};
    size_t public_bytes;

    if (rules_is_token(word))
        return add(scan, word.at, word.end);
    if (word.end == scan->text.end)
        return word.end;
    if (span_starts_with(rest, "://") || span_starts_with(rest, ":\\/\\/"))
        return scan_url(scan, word, rest.at + (rest.at[1] == '/' ? 3 : 5));
    if (*word.end == '/' && rules_has_secret_path((struct span){word.at, rest.end}, &public_bytes))
        return add(scan, word.at + public_bytes, shell_word_end(word.end, rest.end));
    if (!is_one_of(*word.end, "=: \t'\"\\(>,]"))
        return word.end;
    if (span_in(word, "*-----BEGIN"))
        return scan_private_key(scan, word.end);
    if (span_starts_with(rest, ":thin:") || span_starts_with(rest, ":oci:"))
        return scan_oracle(scan, word.end);

    enum name_kind kind = rules_name_kind(word);
    if (kind == NAME_ORDINARY &&
        ((scan->after_secret_name && span_in_any_case(word, "*value")) ||
         (scan->after_pragma && span_in_any_case(word, "key rekey")) ||
         (is_one_of(byte_before(scan, word.at), "?&") && rules_is_query_secret(word))))
        kind = NAME_KEY;
    scan->after_secret_name = false;
    scan->after_pragma = span_in_any_case(word, "pragma");
    scan->after_identified |= span_in_any_case(word, "identified");
    const char *next = scan_phrase(scan, kind, word);
    return next == word.end && kind != NAME_ORDINARY ? scan_value(scan, kind, word) : next;
}

static void scan_text(struct found_secrets *found, struct span text, bool is_script)
{
    struct scan scan = {.found = found, .text = text};

    scan.inner = scan.quotations;
    *scan.inner = (struct quotation){
        {text.at, text.at}, text.end, is_script ? NULL : skip_to(text.at, text.end, BLANKS ";,&?")};
    for (const char *at = text.at; at < text.end;) {
        if (at >= scan.inner->end) {
            at = MAX(at, scan.inner->end + span_length(scan.inner->mark));
            scan.inner--;
            continue;
        }
        struct span word = {at, skip_name(at, scan.inner->end)};
        struct span mark = quote_at(at, scan.inner->end);

        if (*at == '@')
            scan_login(&scan, at);
        if (mark.at < mark.end)
            at = pass_quote(&scan, mark);
        else
            at = word.at < word.end ? scan_word(&scan, word) : at + 1;
    }
}

void find_in_text(struct found_secrets *found, struct span text, bool is_script)
{
    struct found_secrets in_plain = {0};
    struct unescaped plain;

    scan_text(found, text, is_script);
    if (!unescape(text, &plain, &found->failed))
        return;
    scan_text(&in_plain, plain.text, is_script);
    ARRAY_EACH(secret, &in_plain.spans)
        found_add(found, unescaped_source(&plain, *secret));
    found->failed |= in_plain.failed;
    ARRAY_FREE(&in_plain.spans);
    unescaped_free(&plain);
}
