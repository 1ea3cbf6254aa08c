/* The terminal while `top` has it, through ncurses. There is one at a time. */
#ifndef RUNCHART_WATCH_DISPLAY_H
#define RUNCHART_WATCH_DISPLAY_H

#include <stdio.h>

#include "report/live/screen.h"

enum {
    DISPLAY_NO_KEY = -1,
    DISPLAY_REDRAW = -2, /* it was resized, or the user asked for that */
    DISPLAY_GONE = -3,   /* it was hung up, or a signal asked the program to end */
};

/* Fails, without touching it, if the terminal cannot show the view. */
int display_check(FILE *terminal, struct error *err);

/* From here on, every signal that ends the program first restores the terminal. */
int display_open(FILE *terminal, bool wants_colour, struct error *err);

/* Gives the screen the screen's size. */
void display_measure(struct screen *screen);
void display_show(const struct screen *screen);

/* A key as view_press takes it, or one of the above. Stops waiting if `other_fd` is readable. */
int display_next_key(int other_fd, int timeout_ms);

/* Restores the terminal. Returns the signal that asked the program to end, or 0. */
int display_close(void);

#endif
