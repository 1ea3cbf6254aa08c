/* Gives each file that a walk finds to its importer, and keeps the runs that come of it. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "import/choose_event.h"
#include "import/file_sets.h"
#include "import/impossible_samples.h"
#include "import/recognize.h"
#include "import/source/encoding.h"
#include "import/source/walk.h"

struct session {
    struct import_job job;
    struct walk walk;
    const struct importer *const *candidates;
    struct file_sets found_sets; /* in the current folder or archive */
    struct file_sets named_sets; /* of files named one by one, which belong together */
    struct imported *out;
    struct imported guessed; /* from the current folder or archive */
    size_t unknown_count;    /* likewise: files in no known format */
};

static bool has_data(const struct run *run)
{
    return run->tracks.count || run->tasks.count || run->stack_samples.count || run->marks.count ||
           run->events.count || run->facts.count;
}

int imported_add(struct imported *list, struct run *run, const char *name, struct error *err)
{
    char *copy = strdup(name);

    if (!copy || !ARRAY_RESERVE(&list->names, list->names.count + 1) ||
        !ARRAY_PUSH(&list->runs, run)) {
        free(copy);
        return error_no_memory(err);
    }
    list->names.items[list->names.count++] = copy;
    return 0;
}

static int note_file(struct imported *list, struct file_id file, struct error *err)
{
    size_t count = list->files.count;

    /* The members of an archive come one after another. */
    if (count > 0 && list->files.items[count - 1].device == file.device &&
        list->files.items[count - 1].inode == file.inode)
        return 0;
    return ARRAY_PUSH(&list->files, file) ? 0 : error_no_memory(err);
}

/* Takes the run, whose importer returned rc. */
static int keep_run(struct session *session, const struct importer *importer, struct run *run,
                    const char *name, struct imported *list, int rc, struct error *err)
{
    session->job.filling = NULL;
    if (rc == 0 && !has_data(run))
        rc = error_set(err, -EINVAL, "read as %s, it holds no data%s", importer->name,
                       session->job.cut ? " before the place where it is cut off" : "");
    if (rc == 0) {
        writer_fact(&run->writer, NO_ID, FACT_FORMAT, "%s", importer->name);
        rc = job_count(&session->job, job_items_of(run), err);
    }
    rc = rc < 0 ? rc : run_finish(run, err);
    rc = rc < 0 ? rc : imported_add(list, run, name, err);
    if (rc < 0)
        run_free(run);
    return rc;
}

static int read_single(struct session *session, const struct importer *importer, struct input *in,
                       struct error *err)
{
    struct run *run = run_new();
    bool guessed = (importer->flags & IMPORTER_GUESSES) && !in->is_operand;
    struct imported *list = guessed ? &session->guessed : session->out;
    int64_t items = session->job.items;

    if (!run)
        return error_no_memory(err);
    session->job.filling = run;
    int rc = importer->read(in, &run->writer, err);
    session->job.items = items;
    if (rc == 0 && run->tracks.count == 0)
        rc = run_leave_out_impossible_samples(run, in->name, err);
    rc = keep_run(session, importer, run, in->name, list, rc, err);
    return rc < 0 ? rc : note_file(list, in->file, err);
}

/* Turns the sets into runs, or after an error only frees them. */
static int close_sets(struct session *session, struct file_sets *sets, const char *name, int rc,
                      struct error *err)
{
    for (const struct importer *const *at = session->candidates; rc == 0 && *at; at++) {
        size_t first, end;

        rc = file_sets_choose(sets, *at, &session->job, &first, &end, err);
        for (size_t i = first; rc == 0 && i < end; i++) {
            struct run *run;

            rc = file_sets_finish(sets, i, &run, err);
            rc = keep_run(session, *at, run, name, session->out, rc, err);
        }
        if (rc < 0)
            error_prepend(err, "%s", name);
    }
    file_sets_release(sets);
    return rc;
}

/* A shell's pattern for a build's folder names some of its files, and the folders of the others. */
static struct file_sets *sets_for(struct session *session, struct recognition file,
                                  const struct input *in)
{
    const struct walk *walk = &session->walk;

    if (in->is_operand ||
        (walk->operand_is_folder && file_sets_lies_above(file, in, walk->operand)))
        return &session->named_sets;
    return &session->found_sets;
}

static int visit(void *context, struct input *in, struct error *err)
{
    struct session *session = context;
    struct recognition found;
    struct text_input text = {.in = in};
    int rc = recognize_input(in, session->candidates, &found, err);
    const struct importer *importer = found.importer;

    if (rc < 0)
        return rc;
    if (!importer) {
        session->unknown_count++;
        return in->is_operand ? recognize_refuse(in, err) : 0;
    }
    if (!(importer->flags & IMPORTER_BINARY))
        rc = text_input_open(&text, in, err);
    if (rc == 0 && importer->set)
        rc = note_file(session->out, in->file, err);
    if (rc == 0 && importer->set)
        rc = file_sets_add(sets_for(session, found, in), found, text.in, err);
    else if (rc == 0)
        rc = read_single(session, importer, text.in, err);
    text_input_release(&text);
    return rc;
}

static bool would_read(void *context, struct input *in)
{
    const struct session *session = context;
    struct recognition found;
    struct error err;

    return recognize_input(in, session->candidates, &found, &err) == 0 && found.importer;
}

static void flag_if_cut(struct session *session, size_t first_run)
{
    for (size_t i = first_run; session->job.cut && i < session->out->runs.count; i++)
        session->out->runs.items[i]->outcome.flags |= OUTCOME_INCOMPLETE;
    session->job.cut = false;
}

static int keep_or_drop_guesses(struct session *session, bool wanted, struct error *err)
{
    struct imported *guessed = &session->guessed;
    int rc = 0;

    for (size_t i = 0; wanted && rc == 0 && i < guessed->runs.count; i++) {
        rc = imported_add(session->out, guessed->runs.items[i], guessed->names.items[i], err);
        if (rc == 0)
            guessed->runs.items[i] = NULL;
    }
    for (size_t i = 0; wanted && rc == 0 && i < guessed->files.count; i++)
        rc = note_file(session->out, guessed->files.items[i], err);
    for (size_t i = 0; !wanted && i < guessed->runs.count; i++)
        job_warn(&session->job, "Left out %s, which may be %s; name it to include it.",
                 guessed->names.items[i], run_fact(guessed->runs.items[i], NO_ID, FACT_FORMAT));
    imported_free(guessed);
    return rc;
}

static bool is_beside_ninja_log(const struct imported *list, size_t first_run, size_t index)
{
    for (size_t i = first_run; i < list->names.count; i++) {
        const char *log = list->names.items[i];

        if (i != index && text_ends_with(log, "/.ninja_log") &&
            strncmp(list->names.items[index], log, strlen(log) - strlen(".ninja_log")) == 0)
            return true;
    }
    return false;
}

/* A build folder stands for its log in an archive too, where the log can come last. */
static void drop_build_outputs(struct imported *list, size_t first_run)
{
    size_t kept = first_run;
    bool has_log = false;

    for (size_t i = first_run; i < list->names.count; i++)
        has_log |= text_ends_with(list->names.items[i], "/.ninja_log");
    for (size_t i = first_run; has_log && i < list->runs.count; i++) {
        if (is_beside_ninja_log(list, first_run, i)) {
            run_free(list->runs.items[i]);
            list->runs.items[i] = NULL;
        }
    }
    for (size_t i = first_run; i < list->runs.count; i++) {
        if (!list->runs.items[i]) {
            free(list->names.items[i]);
            continue;
        }
        list->runs.items[kept] = list->runs.items[i];
        list->names.items[kept++] = list->names.items[i];
    }
    list->runs.count = list->names.count = kept;
}

/* After an operand's walk, which returned rc and began when there were `first_run` runs. */
static int close_operand(struct session *session, size_t first_run, int rc, struct error *err)
{
    if (!session->job.settings.format)
        drop_build_outputs(session->out, first_run);
    rc = close_sets(session, &session->found_sets, session->walk.operand, rc, err);
    int guess_rc = keep_or_drop_guesses(session, session->out->runs.count == first_run, err);

    flag_if_cut(session, first_run);
    return rc < 0 ? rc : guess_rc;
}

static int open_session(struct session *session, const struct import_settings *settings,
                        struct imported *out, struct error *err)
{
    *out = (struct imported){0};
    *session = (struct session){.candidates = importers, .out = out};
    job_init(&session->job, settings);
    session->walk = (struct walk){
        .job = &session->job, .visit = visit, .would_read = would_read, .context = session};

    const char *format = session->job.settings.format;
    for (const struct importer *const *at = importers; format && *at; at++)
        if (strcmp((*at)->name, format) == 0)
            return 0;
    if (!format)
        return 0;
    struct buffer formats = {0};
    import_list_formats(&formats);
    error_describe(err, "--format needs one of %s, not '%s'", buffer_text(&formats), format);
    buffer_free(&formats);
    return -EINVAL;
}

static int refuse_nothing(struct session *session, const char *name, struct error *err)
{
    struct import_job *job = &session->job;

    if (job->warnings.count > 0) {
        struct buffer causes = {0};

        for (size_t i = 0; i < MIN(job->warnings.count, 3); i++)
            buffer_printf(&causes, " %s", job->warnings.items[i]);
        error_describe(err, "nothing in %s can be used.%s", name, buffer_text(&causes));
        buffer_free(&causes);
        return -EINVAL;
    }
    if (session->unknown_count == 0)
        return error_set(err, -EINVAL, "%s: it holds no files with data", name);
    return error_set(err, -EINVAL, "%s: none of its files is in a known format (%zu were tried)",
                     name, session->unknown_count);
}

/* Sources without stacks, such as a GPU log beside a profile, are left as they are. */
static int choose_events(const struct imported *list, const char *event, const char *name,
                         struct error *err)
{
    bool has_profile = false;

    for (size_t i = 0; i < list->runs.count; i++) {
        if (list->runs.items[i]->python_samples.count > 0 &&
            (strcmp(event, PYTHON_WALL_EVENT) == 0 || strcmp(event, PYTHON_CPU_EVENT) == 0)) {
            writer_fact(&list->runs.items[i]->writer, NO_ID, FACT_PYTHON_EVENT, "%s", event);
            has_profile = true;
            continue;
        }
        if (list->runs.items[i]->events.count == 0)
            continue;
        has_profile = true;
        if (run_choose_event(list->runs.items[i], event, err) < 0)
            return error_prefix(err, -EINVAL, "%s", list->names.items[i]);
    }
    return has_profile
               ? 0
               : error_set(err, -EINVAL, "%s: --event needs stack samples, and it has none", name);
}

static int close_session(struct session *session, const char *name, int rc, struct error *err)
{
    struct import_job *job = &session->job;
    struct imported *out = session->out;

    rc = close_sets(session, &session->named_sets, name, rc, err);
    if (rc == 0 && out->runs.count == 0)
        rc = refuse_nothing(session, name, err);
    if (rc == 0 && job->settings.run > 1 && job->choice_count == 0)
        rc = error_set(err, -EINVAL, "%s: --run %" PRId64 " was asked for, but it holds one run",
                       name, job->settings.run);
    if (rc == 0 && job->settings.event)
        rc = choose_events(out, job->settings.event, name, err);
    out->choice_count = job->choice_count;
    if (rc == 0)
        job_write_warnings(job, &out->runs.items[0]->writer);
    else
        imported_free(out);
    walk_release(&session->walk);
    job_release(job);
    return rc;
}

/* Files of one name in different folders cannot all be parts of one capture. */
static bool repeats_a_name(const char *const *paths, size_t count)
{
    struct map first_path = {0};
    bool repeats = false;

    for (size_t i = 0; !repeats && i < count; i++) {
        const char *name = text_base_name(paths[i]);
        const uint64_t *first = map_ensure(&first_path, hash_bytes(name, strlen(name)), i);

        repeats = *name && first && strcmp(paths[*first], paths[i]) != 0;
    }
    map_free(&first_path);
    return repeats;
}

int import_paths(const char *const *paths, size_t count, const struct import_settings *settings,
                 struct imported *out, struct error *err)
{
    struct session session;
    int rc = open_session(&session, settings, out, err);

    session.named_sets.ignores_folders = !repeats_a_name(paths, count);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        size_t first_run = out->runs.count, first_warning = session.job.warnings.count;
        size_t unknown_count = session.unknown_count;

        rc = close_operand(&session, first_run, walk_path(&session.walk, paths[i], err), err);
        if (rc == 0 && count > 1 && out->runs.count == first_run &&
            session.unknown_count > unknown_count && session.job.warnings.count == first_warning)
            job_warn(&session.job, "Left out %s: none of its files is in a known format.",
                     paths[i]);
        if (rc < 0 && count > 1 && !walk_error_is_fatal(rc)) {
            job_warn(&session.job, "Left out %s.", err->message);
            rc = 0;
        }
    }
    const char *name = count == 1 && session.walk.operand ? session.walk.operand : "the input";
    return close_session(&session, name, rc, err);
}

int import_memory(const struct importer *importer, const void *bytes, size_t size,
                  const struct import_settings *settings, struct imported *out, struct error *err)
{
    const struct importer *const only[] = {importer, NULL};
    struct byte_reader rest = byte_reader_of(bytes, size);
    struct session session;
    int rc = open_session(&session, settings, out, err);
    struct input in = {.name = "memory",
                       .is_operand = true,
                       .job = &session.job,
                       .source = input_source_of(&rest)};

    session.walk.operand = in.name;
    if (importer) {
        session.candidates = only;
        session.job.settings.format = importer->name;
    }
    if (rc == 0)
        rc = close_operand(&session, 0, walk_input(&session.walk, &in, err), err);
    input_release(&in);
    return close_session(&session, in.name, rc, err);
}

int import_stream(const struct importer *importer, struct byte_source source, const char *name,
                  struct run_writer *out, struct error *err)
{
    struct import_job job;
    struct input in = {.name = name, .is_operand = true, .job = &job, .source = source};

    job_init(&job, NULL);
    int rc = importer->read(&in, out, err);
    job_write_warnings(&job, out);
    input_release(&in);
    job_release(&job);
    return rc < 0 ? error_prefix(err, rc, "%s", name) : 0;
}

void imported_free(struct imported *imported)
{
    ARRAY_EACH(run, &imported->runs)
        run_free(*run);
    ARRAY_EACH(name, &imported->names)
        free(*name);
    ARRAY_FREE(&imported->runs);
    ARRAY_FREE(&imported->names);
    ARRAY_FREE(&imported->files);
}
