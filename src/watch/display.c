#include "watch/display.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <term.h>
#include <unistd.h>

#include "report/live/keys.h"

enum {
    ESCAPE_DELAY_MS = 50,
    CONTROL_L = 12,
    DELETE = 127,
};

static const int ending_signals[] = {
    SIGHUP,    SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ,
    SIGVTALRM, SIGPROF, SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGABRT, SIGSYS,  SIGTRAP};

static struct {
    SCREEN *curses;
    FILE *keyboard;
    bool has_colours;
    struct sigaction actions[COUNT_OF(ending_signals)]; /* as they were before */
} taken;

static volatile sig_atomic_t ending_signal;

static const struct {
    attr_t attributes;
    short colour; /* or 0 */
} inks[INK_COUNT] = {
    [INK_FAINT] = {A_DIM},
    [INK_STRONG] = {A_BOLD},
    [INK_TITLES] = {A_BOLD},
    [INK_GOOD] = {A_NORMAL, COLOR_GREEN},
    [INK_NOTABLE] = {A_BOLD, COLOR_YELLOW},
    [INK_BAD] = {A_BOLD, COLOR_RED},
    [INK_CHART] = {A_NORMAL, COLOR_CYAN},
};

int display_check(FILE *terminal, struct error *err)
{
    const char *name = getenv("TERM");
    int status;
    bool is_known = setupterm(NULL, fileno(terminal), &status) == OK;
    bool can_draw = is_known && cursor_address;

    if (is_known)
        del_curterm(cur_term);
    if (can_draw)
        return 0;
    return error_set(err, -ENOTTY, "the terminal type TERM=%s %s; set another, or use --once",
                     name ? name : "", is_known ? "cannot move its cursor" : "is not known here");
}

static bool is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
           number == SIGABRT || number == SIGSYS || number == SIGTRAP;
}

static void on_ending_signal(int number)
{
    ending_signal = number;
    if (!is_fault(number))
        return;
    /* The program cannot go on to where this would be safe. */
    display_close(); /* NOLINT(bugprone-signal-handler) */
    raise(number);
}

static void catch_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        if (sigaction(ending_signals[i], NULL, &taken.actions[i]) == 0 &&
            taken.actions[i].sa_handler != SIG_IGN)
            sigaction(ending_signals[i], &(struct sigaction){.sa_handler = on_ending_signal}, NULL);
}

/* $TERM is often not quite right, as through ssh, and these keys are sent in several ways. */
static void define_usual_keys(void)
{
    static const struct {
        const char *bytes;
        int key;
    } keys[] = {
        {"\033[A", KEY_UP},   {"\033[B", KEY_DOWN}, {"\033[C", KEY_RIGHT}, {"\033[D", KEY_LEFT},
        {"\033[H", KEY_HOME}, {"\033OH", KEY_HOME}, {"\033[1~", KEY_HOME}, {"\033[F", KEY_END},
        {"\033OF", KEY_END},  {"\033[4~", KEY_END},
    };

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (key_defined(keys[i].bytes) == 0)
            define_key(keys[i].bytes, keys[i].key);
}

int display_open(FILE *terminal, bool wants_colour, struct error *err)
{
    /* Standard input may be the run that is shown, or belong to the command. */
    const char *keyboard = ttyname(fileno(terminal));

    taken.keyboard = isatty(STDIN_FILENO) ? stdin : fopen(keyboard ? keyboard : "/dev/tty", "re");
    if (!taken.keyboard)
        return error_system(err, "cannot read keys from the terminal");
    /* Like all of runchart's output, the view is UTF-8 whatever the locale. */
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "en_US.UTF-8");
    /* ncurses would keep to these whatever the window's size. use_env(FALSE) stops resizing too. */
    unsetenv("LINES");
    unsetenv("COLUMNS");
    catch_signals();
    taken.curses = newterm(NULL, terminal, taken.keyboard);
    if (!taken.curses) {
        display_close();
        return error_set(err, -ENOTTY, "cannot take over the terminal; use --once");
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    define_usual_keys();
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    taken.has_colours =
        wants_colour && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (int ink = 1; taken.has_colours && ink < INK_COUNT; ink++)
        init_pair((short)ink, inks[ink].colour, -1);
    return 0;
}

void display_measure(struct screen *screen)
{
    screen->width = (size_t)MAX(COLS, 1);
    screen->height = (size_t)MAX(LINES, 1);
}

void display_show(const struct screen *screen)
{
    erase();
    ARRAY_EACH(piece, &screen->pieces) {
        bool is_coloured = taken.has_colours && inks[piece->ink].colour != 0;

        attr_set(inks[piece->ink].attributes, (short)(is_coloured ? piece->ink : 0), NULL);
        mvaddstr((int)piece->line, (int)piece->column, piece_text(screen, piece));
    }
    attr_set(A_NORMAL, 0, NULL);
    if (screen->selected_line < screen->height)
        mvchgat((int)screen->selected_line, 0, -1, A_REVERSE, 0, NULL);
    refresh();
}

static int translate(int key)
{
    static const struct {
        int from, to;
    } keys[] = {
        {ERR, DISPLAY_NO_KEY},
        {KEY_UP, PRESS_UP},
        {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP},
        {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},
        {KEY_END, PRESS_END},
        {KEY_BACKSPACE, PRESS_BACKSPACE},
        {DELETE, PRESS_BACKSPACE},
        {'\b', PRESS_BACKSPACE},
        {KEY_ENTER, '\n'},
        {'\r', '\n'},
    };

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].from == key)
            return keys[i].to;
    if (key == CONTROL_L)
        clearok(curscr, TRUE);
    return key == CONTROL_L || key > UINT8_MAX ? DISPLAY_REDRAW : key;
}

int display_next_key(int other_fd, int timeout_ms)
{
    struct pollfd fds[] = {{fileno(taken.keyboard), POLLIN}, {other_fd, POLLIN}};
    int key = getch();

    if (key == ERR && ending_signal == 0) {
        poll(fds, COUNT_OF(fds), timeout_ms);
        key = getch();
    }
    if (ending_signal != 0 || (fds[0].revents & (POLLHUP | POLLERR | POLLNVAL)))
        return DISPLAY_GONE;
    return translate(key);
}

int display_close(void)
{
    if (!taken.keyboard)
        return 0;
    if (taken.curses)
        endwin();
    /* The handler of ncurses would take the terminal again. */
    if (signal(SIGTSTP, SIG_DFL) == SIG_IGN)
        signal(SIGTSTP, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        sigaction(ending_signals[i], &taken.actions[i], NULL);
    taken.keyboard = NULL;
    return ending_signal;
}
