#include "report/live/keys.h"

#include <string.h>

#include "report/live/parts.h"

enum {
    STEPS_OF_A_LEAP = 60,
    LEAPS_OF_A_RUN = 20,
    MOST_SEARCH_BYTES = 200,
    HELP_KEY_WIDTH = 22,
};

static const struct {
    const char *keys, *effect;
} help[] = {
    {"Up Down, k j", "select a process"},
    {"PgUp PgDn, g G", "the same by pages, or to the first and the last"},
    {"Enter", "show its command, its wait and its Python stack"},
    {"Space", "fold or unfold its descendants"},
    {"- +", "fold every process below the top, or unfold all"},
    {"s", "sort by the next of tree, CPU, memory, GPU and wait"},
    {"t c m w", "sort as a tree, by CPU, by memory, or by wait"},
    {"/", "search pids, commands, waits and Python lines"},
    {"Left Right", "go back or on by one cell of the charts"},
    {"< >", "the same by a minute, or a twentieth of a long run"},
    {"Home End", "go to the start, or back to the present"},
    {"p", "pause here, or go back to the present"},
    {"f", "show all findings so far"},
    {"Esc", "close this, the findings or the search"},
    {"q, Ctrl-C", "quit; the job goes on"},
};

void draw_help(struct screen *screen)
{
    screen_end_line(screen);
    for (size_t i = 0; i < COUNT_OF(help); i++) {
        screen_put(screen, INK_STRONG, help[i].keys);
        screen_skip_to(screen, HELP_KEY_WIDTH);
        screen_put(screen, INK_PLAIN, help[i].effect);
        screen_end_line(screen);
    }
}

void draw_keys(const struct view *view, struct screen *screen)
{
    const struct buffer *search = &view->listing.search;

    if (view->is_typing || search->size > 0) {
        screen_put(screen, INK_NOTABLE, "Search: ");
        screen_put(screen, INK_STRONG, search->size > 0 ? search->data : "");
        screen_put(screen, INK_FAINT,
                   view->is_typing ? "_  Enter keeps, Esc clears" : "  Esc clears");
    } else if (view->page == PAGE_FINDINGS || view->page == PAGE_HELP) {
        screen_put(screen, INK_FAINT, "Esc back  q quit");
    } else {
        screen_put(
            screen, INK_FAINT,
            known(view->time_ns)
                ? "q quit  ? help  s sort  / search  Space fold  ←→ time  End back to the present"
                : "q quit  ? help  s sort  / search  Space fold  ←→ time  Enter more  f findings");
    }
}

static void erase_character(struct buffer *text)
{
    while (text->size > 0 && (text->data[--text->size] & 0xc0) == 0x80)
        continue;
}

static void type(struct view *view, int key)
{
    struct buffer *search = &view->listing.search;

    if (key == PRESS_ESCAPE)
        buffer_clear(search);
    else if (key == PRESS_BACKSPACE)
        erase_character(search);
    else if (key >= ' ' && key <= UINT8_MAX && search->size < MOST_SEARCH_BYTES)
        buffer_putc(search, (char)key);
    view->is_typing = key != PRESS_ESCAPE && key != '\n';
}

static void select_by(struct view *view, int64_t distance)
{
    const struct entry *entries = view->listing.entries.items, *selection = view_selection(view);
    int64_t last = (int64_t)view->listing.entries.count - 1;

    if (selection)
        view->selected = entries[CLAMP(selection - entries + distance, 0, last)].row->id;
}

static void go_to(struct view *view, int64_t time_ns)
{
    view->time_ns = time_ns >= view_latest_ns(view)
                        ? UNKNOWN
                        : MAX(time_ns, view->watched->history.run->outcome.start_ns);
}

static void move_in_time(struct view *view, int key)
{
    const struct outcome *outcome = &view->watched->history.run->outcome;
    int64_t now_ns = view->moment.time_ns, step_ns = view_step_ns(view);
    int64_t leap_ns =
        MAX(STEPS_OF_A_LEAP * step_ns, (outcome->end_ns - outcome->start_ns) / LEAPS_OF_A_RUN);

    if (key == PRESS_LEFT || key == PRESS_RIGHT)
        go_to(view, now_ns + (key == PRESS_LEFT ? -step_ns : step_ns));
    else if (key == '<' || key == '>')
        go_to(view, now_ns + (key == '<' ? -leap_ns : leap_ns));
    else if (key == PRESS_HOME)
        go_to(view, outcome->start_ns + step_ns);
    else if (key == PRESS_END || key == 'p')
        view->time_ns = key == PRESS_END || known(view->time_ns) ? UNKNOWN : now_ns;
}

static void move_selection(struct view *view, int key)
{
    int64_t page = (int64_t)MAX(view->shown_entries, 1), all = (int64_t)view->moment.rows.count;

    if (key == PRESS_UP || key == 'k' || key == PRESS_DOWN || key == 'j')
        select_by(view, key == PRESS_UP || key == 'k' ? -1 : 1);
    else if (key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN)
        select_by(view, key == PRESS_PAGE_UP ? -page : page);
    else if (key == 'g' || key == 'G')
        select_by(view, key == 'g' ? -all : all);
}

/* If memory runs out, the task stays unfolded. */
static void fold(struct view *view, int key)
{
    const struct entry *selection = view_selection(view);
    struct map *folded = &view->listing.folded;

    if (key == '+') {
        map_clear(folded);
    } else if (key == '-') {
        ARRAY_EACH(row, &view->moment.rows)
            if (row->first_child && (row->parent || view->moment.first_root->next_sibling))
                map_put(folded, row->id, true);
    } else if (key == ' ' && selection && selection->is_folded) {
        map_remove(folded, selection->row->id);
    } else if (key == ' ' && selection && selection->row->first_child) {
        map_put(folded, selection->row->id, true);
    }
}

static void sort(struct view *view, int key)
{
    static const char letters[ORDER_COUNT] = {
        [ORDER_TREE] = 't', [ORDER_CPU] = 'c', [ORDER_MEMORY] = 'm', [ORDER_WAIT] = 'w'};
    const char *letter = key > 0 && key <= UINT8_MAX ? memchr(letters, key, sizeof(letters)) : NULL;
    enum order *order = &view->listing.order;

    if (!letter && key != 's')
        return;
    *order = letter ? (enum order)(letter - letters) : (*order + 1) % ORDER_COUNT;
    if (*order == ORDER_GPU && view->watched->history.gpus.count == 0)
        *order = ORDER_WAIT;
    view->selected = NO_ID;
}

static void turn_page(struct view *view, int key)
{
    enum page page = key == '\n'                ? PAGE_DETAILS
                     : key == 'f'               ? PAGE_FINDINGS
                     : key == '?' || key == 'h' ? PAGE_HELP
                                                : PAGE_TASKS;

    if (key == PRESS_ESCAPE && view->page == PAGE_TASKS)
        buffer_clear(&view->listing.search);
    if (page != PAGE_TASKS || key == PRESS_ESCAPE || key == '/')
        view->page = view->page == page ? PAGE_TASKS : page;
    view->is_typing = key == '/';
}

bool view_press(struct view *view, int key)
{
    if (view->is_typing) {
        type(view, key);
        return true;
    }
    /* Keys may come faster than frames, and each acts on what the one before has done. */
    if (history_has_begun(&view->watched->history) && view_refresh(view)) {
        move_selection(view, key);
        move_in_time(view, key);
        fold(view, key);
        sort(view, key);
        turn_page(view, key);
    }
    return key != 'q' && key != 'Q';
}
