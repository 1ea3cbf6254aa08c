#include "analyze/tasks/label.h"

#include <ctype.h>
#include <string.h>

#include "analyze/tasks/programs.h"
#include "base/text.h"

enum {
    MAX_WORDS = 512,
    SHORT_SCRIPT = 48, /* bytes: `sh -c` with one this short is shown whole */
    SCRIPT_START = 32, /* what is shown of a longer one that names no telling file */
    LONG_WORD = 96,
    HASHED_AT_ONCE = 256, /* labels: their slots are then fetched from memory side by side */
    KERNEL_NAME_BYTES = 15,
};

/* How well a word says what a process is doing. */
enum worth {
    WORTH_NOTHING, /* differs from run to run, or is the value of a routine option */
    WORTH_OPTION,
    WORTH_DETAIL, /* an object file or a setting */
    WORTH_OPTION_VALUE,
    WORTH_OPERAND,
    WORTH_OUTPUT,
    WORTH_SOURCE,
    WORTH_CRATE,
    WORTH_SCRIPT, /* what follows -c or -m for an interpreter */
};

struct word {
    const char *text; /* not terminated */
    size_t size;
};

struct words {
    struct word items[MAX_WORDS];
    size_t count;
    bool is_interpreter;
    const char *script; /* the long `sh -c` script whose words they are, or NULL */
};

/* Each list is of words between spaces. */
static const char shells[] = " sh bash dash zsh ksh ash ";
static const char interpreters[] = " python pypy perl ruby node ";
static const char sources[] = " c cc cpp cxx c++ C cu m mm s S asm f f90 F90 rs go swift zig java "
                              "kt scala hs ml py sh pl rb js mjs ts lua R jl tex proto y l jar ";
static const char objects[] = " o a so d obj lib rlib res ";
static const char routine_options[] =
    " -I -L -D -U -x -z -m -j -MF -MT -MQ -MD -MMD -isystem -include -iquote -idirafter -isysroot "
    "-imultiarch -imultilib -iprefix -dumpdir -dumpbase -dumpbase-ext -auxbase -auxbase-strip "
    "-plugin -dynamic-linker -soname -rpath -main-file-name -triple -target -resource-dir "
    "-dependency-file -internal-isystem -internal-externc-isystem -cp -classpath --extern --cfg "
    "--out-dir --param ";

static bool is_listed(const char *list, const char *text, size_t size)
{
    if (size == 0 || *text == ' ')
        return false;
    /* What words start with most is the dash of an option, so look for the letter after it. */
    size_t skipped = size > 1 && *text == '-';

    for (const char *at = list + 1; (at = strchr(at + skipped, text[skipped])); at += 1) {
        at -= skipped;
        if (at[-1] == ' ' && strncmp(at, text, size) == 0 && at[size] == ' ')
            return !memchr(text, ' ', size);
    }
    return false;
}

static inline bool word_is(struct word word, const char *text)
{
    return word.size == strlen(text) && memcmp(word.text, text, word.size) == 0;
}

static struct word after_last(struct word word, char separator)
{
    size_t start = word.size;

    while (start > 0 && word.text[start - 1] != separator)
        start--;
    return (struct word){word.text + start, word.size - start};
}

/* A compiler's scratch file, such as ccA1b2C3.s, or one of mktemp's, such as tmp.a1B2c3D4e5. */
static bool is_temporary(struct word word)
{
    struct word base = after_last(word, '/');

    if (base.size == word.size || base.size < 9)
        return false;
    if (memcmp(base.text, "cc", 2) == 0 && base.text[8] == '.')
        return true;
    if (memcmp(base.text, "tmp", 3) == 0)
        return true;
    /* clang's: name-0a1b2c.o */
    const char *tag = base.text + base.size - 9;
    return tag[0] == '-' && tag[7] == '.' && strspn(tag + 1, "0123456789abcdef") == 6;
}

static void split_script(struct words *words, const char *script)
{
    static const char separators[] = " \t\n;&|()<>\"'";

    words->script = script;
    words->count = 0;
    while (*(script += strspn(script, separators)) && words->count < MAX_WORDS) {
        size_t size = strcspn(script, separators);
        words->items[words->count++] = (struct word){script, size};
        script += size;
    }
}

static void split(const struct task *task, struct words *words)
{
    const char *end = task->argv + task->argv_size;
    bool is_shell = is_listed(shells, task->name, strlen(task->name));

    words->count = 0;
    words->script = NULL;
    words->is_interpreter =
        is_shell || is_listed(interpreters, task->name, strcspn(task->name, "0123456789"));
    for (const char *at = task->argv + strlen(task->argv) + 1; at < end; at += strlen(at) + 1) {
        struct word word = {at, strlen(at)};
        if (is_shell && word.size > SHORT_SCRIPT && words->count > 0 &&
            word_is(words->items[words->count - 1], "-c")) {
            split_script(words, at);
            return;
        }
        /* A script that was run by its own name is its interpreter's first argument too. */
        if (words->count < MAX_WORDS &&
            (words->count > 0 || !word_is(after_last(word, '/'), task->name)))
            words->items[words->count++] = word;
    }
}

static struct word word_before(const struct words *words, size_t index)
{
    return index > 0 ? words->items[index - 1] : (struct word){"", 0};
}

static bool takes_script(const struct words *words, struct word option)
{
    return words->is_interpreter && !words->script &&
           (word_is(option, "-c") || word_is(option, "-m") || word_is(option, "-e"));
}

/* As in `bash -eo pipefail` and `python -W ignore`. */
static bool takes_setting(const struct words *words, struct word option)
{
    return words->is_interpreter && !words->script && option.size >= 2 && option.text[0] == '-' &&
           (word_is(option, "-W") || word_is(option, "-X") ||
            (option.text[option.size - 1] == 'o' &&
             strspn(option.text + 1, "aeEuxvo") == option.size - 1));
}

static bool is_long_option(struct word word)
{
    return word.size > 2 && memcmp(word.text, "--", 2) == 0 && !memchr(word.text, '=', word.size);
}

static enum worth worth_of(const struct words *words, size_t index)
{
    struct word word = words->items[index], before = word_before(words, index);

    if (takes_script(words, before) && word.text[0] != '-')
        return WORTH_SCRIPT;
    if (word.size == 0 || is_temporary(word) || takes_setting(words, before))
        return WORTH_NOTHING;
    if (word.text[0] == '-')
        return WORTH_OPTION;
    if (before.size > 1 && before.text[0] == '-' &&
        is_listed(routine_options, before.text, before.size))
        return WORTH_NOTHING;
    if (word_is(before, "-o"))
        return WORTH_OUTPUT;
    if (word_is(before, "--crate-name"))
        return WORTH_CRATE;
    struct word extension = after_last(word, '.');
    if (extension.size < word.size && is_listed(sources, extension.text, extension.size))
        return WORTH_SOURCE;
    /* An archiver's output follows its one word of flags: ar qc libapp.a main.o */
    if (index == 1 && before.size <= 6 && !memchr(before.text, '.', before.size) &&
        extension.size < word.size && word_is(extension, "a"))
        return WORTH_OUTPUT;
    if (extension.size < word.size && is_listed(objects, extension.text, extension.size))
        return WORTH_DETAIL;
    if (memchr(word.text, '=', word.size))
        return WORTH_DETAIL;
    if (words->script && (word_is(word, "cd") || word_is(before, "cd")))
        return WORTH_NOTHING;
    if (is_long_option(before) ||
        (before.size == 2 && isdigit((unsigned char)word.text[0]) && before.text[0] == '-'))
        return WORTH_OPTION_VALUE;
    return WORTH_OPERAND;
}

static bool same_word(struct word a, struct word b)
{
    return a.size == b.size && memcmp(a.text, b.text, a.size) == 0;
}

/* Whether the others have the word too, and if it is an option's value, for the same option. */
static bool is_shared(const struct words *words, size_t index, const struct words *others)
{
    bool is_value = worth_of(words, index) == WORTH_OPTION_VALUE;

    for (size_t i = 0; i < others->count; i++)
        if (same_word(words->items[index], others->items[i]) &&
            (!is_value || same_word(word_before(words, index), word_before(others, i))))
            return true;
    return false;
}

/* The first of the most telling words that `others`, if given, lack; or words->count. */
static size_t best_word(const struct words *words, const struct words *others)
{
    enum worth most = others ? WORTH_NOTHING : WORTH_OPTION;
    size_t best = words->count;

    for (size_t i = 0; i < words->count; i++) {
        enum worth worth = worth_of(words, i);
        if (worth > most && !(others && is_shared(words, i, others))) {
            most = worth;
            best = i;
        }
        /* What an interpreter runs says more than the files that it is given. */
        if (!others && words->is_interpreter && !words->script && most >= WORTH_OPERAND)
            break;
    }
    return best;
}

/* Drops where the tree was checked out: an absolute path keeps its last folder and its name. */
static struct word shorten_path(struct word word)
{
    struct word base = after_last(word, '/');

    if (word.size > 0 && word.text[0] == '/' && base.size + 1 < word.size) {
        struct word folder = after_last((struct word){word.text, word.size - base.size - 1}, '/');
        if (folder.text > word.text + 1)
            return (struct word){folder.text, folder.size + 1 + base.size};
    }
    while (word.size > 3 && memcmp(word.text, "../", 3) == 0)
        word = (struct word){word.text + 3, word.size - 3};
    return word;
}

/* Appends it with each run of white space as one space, and no more than the start of a long one.
 */
static void append_squeezed(struct buffer *out, struct word word, size_t most_bytes)
{
    size_t written = 0;

    while (written < MIN(word.size, most_bytes) && (unsigned char)word.text[written] > ' ')
        written++;
    buffer_putc(out, ' ');
    buffer_append(out, word.text, written);
    for (size_t i = written; i < word.size; i++) {
        unsigned char byte = (unsigned char)word.text[i];
        if (written >= most_bytes && (byte & 0xc0) != 0x80) {
            buffer_puts(out, "…");
            return;
        }
        if (isspace(byte) && (written == 0 || isspace((unsigned char)word.text[i - 1])))
            continue;
        buffer_putc(out, isspace(byte) ? ' ' : (char)byte);
        written++;
    }
}

static void append_word(struct buffer *out, const struct words *words, size_t index, bool whole)
{
    enum worth worth = worth_of(words, index);
    struct word word = words->items[index], before = word_before(words, index);

    if (worth == WORTH_OUTPUT || worth == WORTH_SCRIPT || worth == WORTH_OPTION_VALUE ||
        (worth == WORTH_OPERAND && before.size == 2 && before.text[0] == '-' &&
         isalpha((unsigned char)before.text[1])))
        append_squeezed(out, before, LONG_WORD);
    append_squeezed(out, whole || worth == WORTH_SCRIPT ? word : shorten_path(word), LONG_WORD);
}

static bool has_arguments(const struct task *task)
{
    return task->kind == TASK_PROCESS && task->argv;
}

/* Whether a process has named itself after its script, as in "npm install". */
static bool is_title_for(const char *name, struct word script)
{
    struct word base = after_last(script, '/');
    size_t size = strcspn(name, " ");

    return name[size] && base.size >= size && memcmp(base.text, name, size) == 0;
}

static void append_label(struct buffer *out, const struct task *task, const struct task *peer)
{
    struct words words, others;

    buffer_puts(out, task->name);
    if (task->kind == TASK_SPAN && task->group && !strstr(task->name, task->group))
        buffer_printf(out, " %s", task->group);
    if (!has_arguments(task))
        return;
    split(task, &words);
    size_t best = best_word(&words, NULL), differing = words.count;
    if (peer) {
        split(peer, &others);
        differing = best_word(&words, &others);
    }
    if (best == 0 && words.count > 0 && is_title_for(task->name, words.items[0])) {
        best = words.count;
        /* The kernel keeps only the start of a title, which may end within a word. */
        if (strlen(task->name) == KERNEL_NAME_BYTES && !out->failed)
            out->size -= strlen(strrchr(task->name, ' '));
    } else if (words.script && (best == words.count || worth_of(&words, best) < WORTH_OUTPUT)) {
        buffer_puts(out, " -c");
        append_squeezed(out, (struct word){words.script, strlen(words.script)}, SCRIPT_START);
        best = words.count;
    } else if (words.script) {
        buffer_puts(out, " -c …");
    }
    if (best < words.count)
        append_word(out, &words, best, best == differing);
    if (differing < words.count && differing != best)
        append_word(out, &words, differing, false);
}

void task_label(struct buffer *out, const struct task *task)
{
    append_label(out, task, NULL);
}

struct labels {
    const struct run *run;
    /*
     * By task: the first that has the same label. For that first one itself, the last of them whose
     * arguments differ from its own, if there is any.
     */
    uint32_t *peers;
};

/* The first task with each label, in a hash table that has room for every task. */
struct label_table {
    struct label_slot {
        uint32_t hash, task; /* the hash is never 0 in a slot that is used */
    } * slots;
    size_t capacity;
};

static size_t first_place(const struct label_table *table, uint64_t hash)
{
    return (size_t)((hash >> 32) * table->capacity >> 32);
}

static uint32_t first_with_label(const struct label_table *table, uint64_t hash, uint32_t id)
{
    size_t place = first_place(table, hash);
    uint32_t check = MAX((uint32_t)hash, 1);

    while (table->slots[place].hash && table->slots[place].hash != check)
        place = place + 1 < table->capacity ? place + 1 : 0;
    if (!table->slots[place].hash)
        table->slots[place] = (struct label_slot){check, id};
    return table->slots[place].task;
}

static void add_peers(struct labels *labels, const struct label_table *table, size_t from,
                      struct buffer *label)
{
    const struct task *tasks = labels->run->tasks.items;
    size_t end = MIN(from + HASHED_AT_ONCE, labels->run->tasks.count);
    uint64_t hashes[HASHED_AT_ONCE] = {0};

    for (size_t id = from; id < end; id++) {
        if (!has_arguments(&tasks[id]))
            continue;
        buffer_clear(label);
        task_label(label, &tasks[id]);
        hashes[id - from] = hash_bytes(buffer_text(label), label->size);
        __builtin_prefetch(&table->slots[first_place(table, hashes[id - from])]);
    }
    for (uint32_t id = (uint32_t)from; id < end; id++) {
        if (!has_arguments(&tasks[id]))
            continue;
        uint32_t first = first_with_label(table, hashes[id - from], id);
        labels->peers[id] = first;
        if (tasks[first].argv != tasks[id].argv)
            labels->peers[first] = id;
    }
}

static bool find_peers(struct labels *labels)
{
    const struct run *run = labels->run;
    struct label_table table = {.capacity = MIN(run->tasks.count / 4 * 5 + 4, UINT32_MAX)};
    struct buffer label = {0};

    table.slots = calloc(table.capacity, sizeof(*table.slots));
    labels->peers = calloc(run->tasks.count + 1, sizeof(*labels->peers));
    bool fits = table.slots && labels->peers;

    for (size_t from = 0; fits && from < run->tasks.count; from += HASHED_AT_ONCE)
        add_peers(labels, &table, from, &label);
    buffer_free(&label);
    free(table.slots);
    return fits;
}

struct labels *labels_new(const struct run *run)
{
    struct labels *labels = calloc(1, sizeof(*labels));

    if (labels) {
        labels->run = run;
        if (find_peers(labels))
            return labels;
    }
    labels_free(labels);
    return NULL;
}

void labels_free(struct labels *labels)
{
    if (labels)
        free(labels->peers);
    free(labels);
}

/* An assembler is given only a scratch file, so it takes the one source of its driver. */
static bool append_driver_source(struct buffer *out, const struct task *task,
                                 const struct task *driver)
{
    struct words words;
    size_t source = 0, count = 0;

    if (!has_arguments(driver) || program_named(task->name)->role != ROLE_ASSEMBLER ||
        program_named(driver->name)->role != ROLE_COMPILER_DRIVER)
        return false;
    split(driver, &words);
    for (size_t i = 0; i < words.count; i++)
        if (worth_of(&words, i) == WORTH_SOURCE && count++ == 0)
            source = i;
    if (count == 1) {
        buffer_puts(out, task->name);
        append_word(out, &words, source, false);
    }
    return count == 1;
}

void labels_append(const struct labels *labels, struct buffer *out, uint32_t id)
{
    const struct task *tasks = labels->run->tasks.items, *task = &tasks[id], *peer = NULL;

    if (task->parent != NO_ID && text_ends_with(task->name, "as") &&
        append_driver_source(out, task, &tasks[task->parent]))
        return;
    if (has_arguments(task)) {
        uint32_t first = MIN(labels->peers[id], id);
        peer = &tasks[tasks[first].argv != task->argv ? first : labels->peers[first]];
    }
    append_label(out, task, peer && peer->argv != task->argv ? peer : NULL);
}
