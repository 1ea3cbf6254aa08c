/* What the keys do to the view. */
#ifndef RUNCHART_REPORT_LIVE_KEYS_H
#define RUNCHART_REPORT_LIVE_KEYS_H

#include "report/live/view.h"

/* A key is a byte, or one of these. */
enum view_key {
    PRESS_ESCAPE = 27,
    PRESS_UP = 256,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACKSPACE,
};

/* Returns false for the key that quits. */
bool view_press(struct view *view, int key);

#endif
