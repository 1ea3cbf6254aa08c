#include "record/gpu/monitor.h"

#include <stdio.h>

#include "record/gpu/reader/link.h"

/* Bringing up the cards of a large machine takes seconds each, so this is no sign of a hang. */
#define START_DEADLINE_NS (20 * NS_PER_S)

/* At the end there is no time for the usual deadlines. */
#define LAST_WAIT_NS (250 * NS_PER_MS)
#define LAST_DEADLINE_NS (700 * NS_PER_MS)

#define NO_ANSWER "did not answer"

/* In the order in which their cards are numbered. */
static const struct gpu_backend *const backends[] = {&nvml_backend, &drm_backend};

struct driver {
    struct gpu_monitor *monitor;
    struct gpu_link link;
    bool loaded;  /* so it exists, which a helper that is merely slow to run does not show */
    bool opened;  /* its number of cards is known */
    bool overdue; /* in telling it */
};

struct device {
    struct gpu gpu;
    struct driver *driver;
    int card; /* the driver's number for it */
    gpu_process_array arriving;
    int64_t asked_ns; /* when it was first asked since its last reading, or UNKNOWN */
    bool hung;
    bool removed; /* a MIG instance, whose slot may have gone to another */
};

struct gpu_monitor {
    struct loop *loop;
    struct gpu_listener listener;
    struct driver drivers[COUNT_OF(backends)];
    size_t driver_count;
    ARRAY(struct device *) devices;
    int card_count;
    uint64_t round;
    int64_t opened_ns, round_ns;
    char absence[384];
};

struct gpu_label gpu_label(const struct gpu *gpu)
{
    struct gpu_label label;

    snprintf(label.text, sizeof(label.text), gpu->card ? "GPU %d, MIG instance %d" : "GPU %d",
             gpu->index, gpu->instance);
    return label;
}

static bool is_connected(const struct driver *driver)
{
    return driver->link.stream >= 0;
}

static void blame(struct driver *driver, bool is_trouble, const char *verb, const char *detail)
{
    struct gpu_monitor *monitor = driver->monitor;
    char text[sizeof(monitor->absence)], sentence[sizeof(text) + 1];

    snprintf(text, sizeof(text), "he %s driver %s%s", driver->link.backend->name, verb, detail);
    if (is_trouble || !monitor->absence[0])
        snprintf(monitor->absence, sizeof(monitor->absence), "t%s", text);
    snprintf(sentence, sizeof(sentence), "T%s.", text);
    if (is_trouble && monitor->listener.trouble)
        monitor->listener.trouble(monitor->listener.context, sentence);
}

static struct device *find_device(const struct driver *driver, int card, int instance)
{
    ARRAY_EACH(entry, &driver->monitor->devices) {
        struct device *device = *entry;

        if (device->driver == driver && device->card == card && device->gpu.instance == instance &&
            !device->removed)
            return device;
    }
    return NULL;
}

static struct device *add_device(struct driver *driver, int card, int instance)
{
    struct gpu_monitor *monitor = driver->monitor;
    const struct device *whole = find_device(driver, card, GPU_WHOLE);
    struct device *device = malloc(sizeof(*device));

    if (!device || !ARRAY_PUSH(&monitor->devices, device)) {
        free(device);
        return NULL;
    }
    *device = (struct device){.gpu = {.id = monitor->devices.count - 1,
                                      .index = whole ? whole->gpu.index : monitor->card_count++,
                                      .instance = instance,
                                      .card = whole ? &whole->gpu : NULL,
                                      .reading = gpu_reading_blank()},
                              .driver = driver,
                              .card = card,
                              .asked_ns = monitor->round > 0 ? monitor->round_ns : UNKNOWN};
    return device;
}

static void deliver(struct device *device, const struct gpu_reading *reading, int64_t time_ns)
{
    const struct gpu_listener *listener = &device->driver->monitor->listener;

    device->gpu.reading = *reading;
    device->gpu.reading_ns = time_ns;
    if (listener->reading)
        listener->reading(listener->context, &device->gpu);
}

static void give_up_on(struct device *device, const char *problem)
{
    struct gpu_reading reading = gpu_reading_blank();

    if (device->hung || device->removed)
        return;
    device->hung = true;
    snprintf(reading.problem, sizeof(reading.problem), "%s", problem);
    deliver(device, &reading, known_or(device->asked_ns, clock_now_ns()));
}

static void take_reading(struct device *device, const struct gpu_report *report)
{
    const struct gpu_monitor *monitor = device->driver->monitor;
    /* Part of an overdue answer was read before the driver hung. The next one is whole. */
    bool is_stale = device->hung && device->gpu.identified;

    device->gpu.round = report->round;
    device->asked_ns = report->round < monitor->round ? report->time_ns : UNKNOWN;
    device->hung = false;
    device->removed = report->reading.removed;
    if (report->reading.lists_processes && !is_stale) {
        gpu_process_array previous = device->gpu.processes;

        device->gpu.processes = device->arriving;
        device->arriving = previous;
    }
    device->arriving.count = 0;
    if (!is_stale)
        deliver(device, &report->reading, report->time_ns);
}

static void take_report(struct driver *driver, const struct gpu_report *report)
{
    struct device *device = find_device(driver, report->card, report->instance);

    switch (report->kind) {
    case GPU_REPORT_LOADED:
        driver->loaded = true;
        break;
    case GPU_REPORT_OPENED:
        driver->opened = true;
        for (int card = 0; card < report->opened.result; card++)
            add_device(driver, card, GPU_WHOLE);
        if (report->opened.result < 0)
            blame(driver, report->opened.result != -ENODEV,
                  "cannot be used: ", report->opened.reason);
        break;
    case GPU_REPORT_IDENTITY:
        device = device ? device : add_device(driver, report->card, report->instance);
        if (device) {
            device->gpu.identity = report->identity;
            device->gpu.identified = true;
            device->asked_ns = report->time_ns;
            device->hung = false;
        }
        break;
    case GPU_REPORT_PROCESS:
        if (device)
            (void)ARRAY_PUSH(&device->arriving, report->process);
        break;
    case GPU_REPORT_READING:
        if (device)
            take_reading(device, report);
        break;
    }
}

static void notice_end(struct driver *driver)
{
    if (!driver->opened && driver->loaded)
        blame(driver, true, "crashed on being opened", "");
    else if (!driver->opened)
        blame(driver, true, "was not looked for: ", "runchart's helper process ended too soon");
    driver->opened = true;
    ARRAY_EACH(device, &driver->monitor->devices)
        if ((*device)->driver == driver)
            give_up_on(*device, "the process that reads the driver has died");
}

/* A driver's reports wait in its inbox until those before it have numbered their cards. */
static void take_reports(struct gpu_monitor *monitor)
{
    for (size_t i = 0; i < monitor->driver_count; i++) {
        struct driver *driver = &monitor->drivers[i];
        struct gpu_report report;

        while (gpu_link_take(&driver->link, &report))
            take_report(driver, &report);
        if (!is_connected(driver))
            notice_end(driver);
        if (!driver->opened && !driver->overdue)
            break;
    }
}

static void receive(void *context)
{
    struct driver *driver = context;

    if (is_connected(driver) && !gpu_link_receive(&driver->link)) {
        loop_unwatch(driver->monitor->loop, driver->link.stream);
        gpu_link_disconnect(&driver->link);
    }
    take_reports(driver->monitor);
}

/* Here and below, `silence` completes "the driver ...". With NULL, nothing is said. */
static void expire_drivers(struct gpu_monitor *monitor, const char *silence)
{
    for (size_t i = 0; i < monitor->driver_count; i++) {
        struct driver *driver = &monitor->drivers[i];

        if (driver->opened || driver->overdue)
            continue;
        receive(driver);
        driver->overdue = true;
        if (silence && driver->loaded && !driver->opened)
            blame(driver, true, silence, "");
        take_reports(monitor);
    }
}

static void expire_devices(struct gpu_monitor *monitor, int64_t deadline_ns,
                           int64_t start_deadline_ns, const char *silence)
{
    int64_t now_ns = clock_now_ns();
    char problem[96];

    for (size_t i = 0; i < monitor->devices.count; i++) {
        struct device *device = monitor->devices.items[i];
        int64_t limit_ns = device->gpu.identified ? deadline_ns : start_deadline_ns;

        if (device->hung || !known(device->asked_ns) || now_ns - device->asked_ns <= limit_ns)
            continue;
        /* It may have been the caller that was stopped, with the answer waiting. */
        receive(device->driver);
        snprintf(problem, sizeof(problem), "the driver %s", silence);
        if (known(device->asked_ns) && now_ns - device->asked_ns > limit_ns)
            give_up_on(device, problem);
    }
}

uint64_t gpu_monitor_ask(struct gpu_monitor *monitor, const struct gpu_question *question)
{
    if (clock_now_ns() - monitor->opened_ns > START_DEADLINE_NS)
        expire_drivers(monitor, NO_ANSWER);
    expire_devices(monitor, GPU_DEADLINE_NS, START_DEADLINE_NS, NO_ANSWER);
    monitor->round++;
    monitor->round_ns = clock_now_ns();
    ARRAY_EACH(device, &monitor->devices)
        if (!(*device)->removed)
            (*device)->asked_ns = known_or((*device)->asked_ns, monitor->round_ns);
    for (size_t i = 0; i < monitor->driver_count; i++)
        if (is_connected(&monitor->drivers[i]))
            gpu_link_ask(&monitor->drivers[i].link, monitor->round, question);
    return monitor->round;
}

bool gpu_monitor_answered(const struct gpu_monitor *monitor)
{
    for (size_t i = 0; i < monitor->driver_count; i++)
        if (!monitor->drivers[i].opened && !monitor->drivers[i].overdue)
            return false;
    ARRAY_EACH(device, &monitor->devices)
        if (known((*device)->asked_ns) && !(*device)->hung && !(*device)->removed)
            return false;
    return true;
}

void gpu_monitor_wait(struct gpu_monitor *monitor, int64_t deadline_ns)
{
    for (int64_t left_ns;
         !gpu_monitor_answered(monitor) && (left_ns = deadline_ns - clock_now_ns()) > 0;) {
        struct pollfd streams[COUNT_OF(backends)];

        for (size_t i = 0; i < monitor->driver_count; i++)
            streams[i] = (struct pollfd){monitor->drivers[i].link.stream, POLLIN};
        poll(streams, monitor->driver_count, (int)MIN(left_ns / NS_PER_MS + 1, 1000));
        for (size_t i = 0; i < monitor->driver_count; i++)
            receive(&monitor->drivers[i]);
    }
}

static void finish(struct gpu_monitor *monitor, const char *silence)
{
    gpu_monitor_wait(monitor, clock_now_ns() + LAST_WAIT_NS);
    expire_drivers(monitor,
                   clock_now_ns() - monitor->opened_ns > LAST_DEADLINE_NS ? silence : NULL);
    expire_devices(monitor, LAST_DEADLINE_NS, LAST_DEADLINE_NS, silence);
}

void gpu_monitor_finish(struct gpu_monitor *monitor)
{
    finish(monitor, NO_ANSWER);
}

void gpu_monitor_end_run(struct gpu_monitor *monitor)
{
    finish(monitor, "had yet to answer when the run ended");
}

bool gpu_monitor_alive(const struct gpu_monitor *monitor)
{
    for (size_t i = 0; i < monitor->driver_count; i++)
        if (is_connected(&monitor->drivers[i]))
            return true;
    return false;
}

const char *gpu_monitor_absence(const struct gpu_monitor *monitor)
{
    ARRAY_EACH(device, &monitor->devices)
        if ((*device)->gpu.reading.problem[0])
            return (*device)->gpu.reading.problem;
    return monitor->absence[0] ? monitor->absence : "the driver " NO_ANSWER;
}

static bool comes_before(const struct gpu *a, const struct gpu *b)
{
    if (a->index != b->index)
        return a->index < b->index;
    return a->instance != b->instance ? a->instance < b->instance : a->id < b->id;
}

const struct gpu *gpu_monitor_next(const struct gpu_monitor *monitor, const struct gpu *after)
{
    const struct gpu *next = NULL;

    ARRAY_EACH(device, &monitor->devices) {
        const struct gpu *gpu = &(*device)->gpu;

        if ((!after || comes_before(after, gpu)) && (!next || comes_before(gpu, next)))
            next = gpu;
    }
    return next;
}

int gpu_monitor_open(struct loop *loop, struct gpu_listener listener, struct gpu_monitor **out,
                     struct error *err)
{
    struct gpu_monitor *monitor = calloc(1, sizeof(*monitor));
    int rc = 0;

    if (!monitor)
        return error_no_memory(err);
    *monitor = (struct gpu_monitor){loop, listener, .opened_ns = clock_now_ns()};
    for (size_t i = 0; i < COUNT_OF(backends) && rc == 0; i++) {
        if (backends[i]->may_exist && !backends[i]->may_exist())
            continue;
        struct driver *driver = &monitor->drivers[monitor->driver_count++];
        driver->monitor = monitor;
        rc = gpu_link_open(&driver->link, backends[i], err);
        if (rc == 0 && loop_watch(loop, driver->link.stream, receive, driver) < 0)
            rc = error_no_memory(err);
    }
    if (rc < 0)
        gpu_monitor_close(monitor);
    else
        *out = monitor;
    return rc;
}

void gpu_monitor_close(struct gpu_monitor *monitor)
{
    if (!monitor)
        return;
    for (size_t i = 0; i < monitor->driver_count; i++) {
        if (is_connected(&monitor->drivers[i]))
            loop_unwatch(monitor->loop, monitor->drivers[i].link.stream);
        gpu_link_close(&monitor->drivers[i].link);
    }
    ARRAY_EACH(device, &monitor->devices) {
        ARRAY_FREE(&(*device)->gpu.processes);
        ARRAY_FREE(&(*device)->arriving);
        free(*device);
    }
    ARRAY_FREE(&monitor->devices);
    free(monitor);
}
