#include "record/gpu/drm/fdinfo.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/parse.h"
#include "base/text.h"
#include "base/units.h"

/* The keys that may state a client's memory, best first. A driver may print several. */
static const char *const memory_prefixes[] = {"drm-resident-", "drm-memory-", "drm-total-"};

struct memory {
    int64_t device_bytes, host_bytes;
};

static struct fdinfo_engine *find_engine(const struct fdinfo *info, const char *name)
{
    for (size_t i = 0; i < info->engine_count; i++)
        if (strncmp(info->engines[i].name, name, sizeof(info->engines[i].name) - 1) == 0)
            return (struct fdinfo_engine *)&info->engines[i];
    return NULL;
}

static struct fdinfo_engine *ensure_engine(struct fdinfo *info, const char *name)
{
    struct fdinfo_engine *engine = find_engine(info, name);

    if (engine || info->engine_count == FDINFO_MAX_ENGINES)
        return engine;
    engine = &info->engines[info->engine_count++];
    *engine = (struct fdinfo_engine){"", UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    snprintf(engine->name, sizeof(engine->name), "%s", name);
    return engine;
}

static bool take_engine_key(struct fdinfo *info, const char *key, int64_t number)
{
    /* A prefix comes before any shorter one that it begins with. */
    static const struct {
        const char *prefix;
        size_t offset;
    } keys[] = {
        {"drm-engine-capacity-", offsetof(struct fdinfo_engine, capacity)},
        {"drm-engine-", offsetof(struct fdinfo_engine, busy_ns)},
        {"drm-total-cycles-", offsetof(struct fdinfo_engine, total_cycles)},
        {"drm-cycles-", offsetof(struct fdinfo_engine, busy_cycles)},
    };

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!text_starts_with(key, keys[i].prefix))
            continue;
        struct fdinfo_engine *engine = ensure_engine(info, key + strlen(keys[i].prefix));
        if (engine)
            memcpy((char *)engine + keys[i].offset, &number, sizeof(number));
        return true;
    }
    return false;
}

static void take_memory_key(struct memory *memories, const char *key, int64_t number,
                            const char *unit)
{
    int64_t bytes, scale = strstr(unit, "KiB") ? KIB : strstr(unit, "MiB") ? MIB : 1;

    if (__builtin_mul_overflow(number, scale, &bytes))
        return;
    for (size_t i = 0; i < COUNT_OF(memory_prefixes); i++) {
        if (!text_starts_with(key, memory_prefixes[i]))
            continue;
        const char *region = key + strlen(memory_prefixes[i]);
        bool on_card = text_starts_with(region, "vram") || text_starts_with(region, "local");
        int64_t *sum = on_card ? &memories[i].device_bytes : &memories[i].host_bytes;
        *sum = known_sum(*sum, bytes);
    }
}

static void take_line(char *key, struct fdinfo *info, struct memory *memories)
{
    char *colon = strchr(key, ':');
    int64_t number;

    if (!colon)
        return;
    *colon = '\0';
    const char *value = colon + 1 + strspn(colon + 1, " \t");
    if (strcmp(key, "drm-driver") == 0)
        snprintf(info->driver, sizeof(info->driver), "%s", value);
    else if (strcmp(key, "drm-pdev") == 0)
        snprintf(info->bus, sizeof(info->bus), "%s", value);
    else if (!scan_int(&value, &number) || number < 0)
        return;
    else if (strcmp(key, "drm-client-id") == 0)
        info->client_id = number;
    else if (!take_engine_key(info, key, number))
        take_memory_key(memories, key, number, value);
}

bool fdinfo_parse(const char *text, struct fdinfo *out)
{
    struct memory memories[COUNT_OF(memory_prefixes)];

    *out = (struct fdinfo){.client_id = UNKNOWN, .device_bytes = UNKNOWN, .host_bytes = UNKNOWN};
    for (size_t i = 0; i < COUNT_OF(memories); i++)
        memories[i] = (struct memory){UNKNOWN, UNKNOWN};
    while (*text) {
        size_t length = strcspn(text, "\n");
        char line[160];

        if (length < sizeof(line) && text_starts_with(text, "drm-")) {
            memcpy(line, text, length);
            line[length] = '\0';
            take_line(line, out, memories);
        }
        text += length + (text[length] == '\n');
    }
    for (size_t i = 0; i < COUNT_OF(memories); i++) {
        out->device_bytes = known_or(out->device_bytes, memories[i].device_bytes);
        out->host_bytes = known_or(out->host_bytes, memories[i].host_bytes);
    }
    return out->driver[0] != '\0';
}

static void add_busy(struct fdinfo_load *load, const char *name, double busy)
{
    size_t i = 0;

    while (i < load->count && strcmp(load->engines[i].name, name) != 0)
        i++;
    if (i == FDINFO_MAX_ENGINES)
        return;
    if (i == load->count) {
        snprintf(load->engines[i].name, sizeof(load->engines[i].name), "%s", name);
        load->engines[load->count++].busy = 0;
    }
    load->engines[i].busy += busy;
}

static double advance(int64_t before, int64_t *now)
{
    *now = MAX(*now, before);
    return (double)(*now - before);
}

void fdinfo_measure(const struct fdinfo *before, struct fdinfo *now, int64_t elapsed_ns,
                    struct fdinfo_load *load)
{
    /* amdgpu leaves an engine out until it has been used. */
    static const struct fdinfo_engine unused = {"", 0, UNKNOWN, UNKNOWN, UNKNOWN};

    load->count = 0;
    for (struct fdinfo_engine *engine = now->engines; engine < now->engines + now->engine_count;
         engine++) {
        const struct fdinfo_engine *old = find_engine(before, engine->name);
        double busy = NAN;

        old = old ? old : &unused;
        if (known(engine->busy_ns) && known(old->busy_ns))
            busy = advance(old->busy_ns, &engine->busy_ns) / (double)elapsed_ns;
        else if (known(engine->busy_cycles) && known(old->busy_cycles) &&
                 known(engine->total_cycles) && known(old->total_cycles))
            busy = advance(old->busy_cycles, &engine->busy_cycles) /
                   advance(old->total_cycles, &engine->total_cycles);
        if (isfinite(busy))
            add_busy(load, engine->name, busy / (double)MAX(engine->capacity, 1));
    }
}

void fdinfo_load_add(struct fdinfo_load *sum, const struct fdinfo_load *part)
{
    for (size_t i = 0; i < part->count; i++)
        add_busy(sum, part->engines[i].name, part->engines[i].busy);
}

double fdinfo_load_percent(const struct fdinfo_load *load)
{
    double busiest = NAN;

    for (size_t i = 0; i < load->count; i++)
        busiest = fmax(busiest, fmin(load->engines[i].busy, 1));
    return 100 * busiest;
}
