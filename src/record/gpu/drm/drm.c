/* Cards whose kernel driver reports through sysfs and fdinfo. */
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "record/gpu/drm/drm_card.h"

static const struct drm_vendor *const vendors[] = {&amd_vendor, &intel_vendor};

typedef ARRAY(struct drm_card) card_list;

static void uevent_value(const char *uevent, const char *key, char *value, size_t capacity)
{
    const char *at = strstr(uevent, key);

    at = at ? at + strlen(key) : "";
    snprintf(value, capacity, "%.*s", (int)strcspn(at, "\n"), at);
}

/* False for a card of another driver. */
static bool recognize(int number, struct drm_card *card)
{
    char uevent[1024];

    *card = (struct drm_card){.folder = sysroot_path("/sys/class/drm/card%d", number),
                              .device = sysroot_path("/sys/class/drm/card%d/device", number)};
    file_read_small(AT_FDCWD, sysroot_path("/sys/class/drm/card%d/device/uevent", number).text,
                    uevent, sizeof(uevent));
    uevent_value(uevent, "DRIVER=", card->driver, sizeof(card->driver));
    uevent_value(uevent, "PCI_SLOT_NAME=", card->bus, sizeof(card->bus));
    uevent_value(uevent, "PCI_ID=", card->pci_id, sizeof(card->pci_id));
    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        for (size_t j = 0; j < COUNT_OF(vendors[i]->drivers) && vendors[i]->drivers[j]; j++)
            if (strcmp(card->driver, vendors[i]->drivers[j]) == 0)
                card->vendor = vendors[i];
    if (!card->vendor)
        return false;

    DIR *monitors = opendir(sysroot_path("/sys/class/drm/card%d/device/hwmon", number).text);
    card->hwmon = sysroot_path("/sys/class/drm/card%d/device/hwmon/hwmon%d", number,
                               sysroot_next_numbered(monitors, "hwmon"));
    sysroot_close(monitors);
    return true;
}

static bool next_card(DIR *folder, struct drm_card *card)
{
    for (int number; (number = sysroot_next_numbered(folder, "card")) >= 0;)
        if (recognize(number, card))
            return true;
    return false;
}

bool drm_card_exists_at(const char *bus)
{
    DIR *folder = opendir(sysroot_path("/sys/class/drm").text);
    struct drm_card card;
    bool found = false;

    while (!found && next_card(folder, &card))
        found = strcmp(card.bus, bus) == 0;
    sysroot_close(folder);
    return found;
}

bool drm_card_has_sensor(const struct drm_card *card, const char *name)
{
    char path[sizeof(card->hwmon.text) + 64];

    snprintf(path, sizeof(path), "%s/%s", card->hwmon.text, name);
    return access(path, F_OK) == 0;
}

/* In pci.ids, a vendor's line is followed by its devices' lines, which begin with a tab. */
static bool find_model(const char *list, const char *pci_id, char *model, size_t capacity)
{
    FILE *in = fopen(sysroot_path("%s", list).text, "re");
    bool in_vendor = false, found = false;
    char line[512];

    while (in && !found && fgets(line, sizeof(line), in)) {
        if (!strchr("\t#\n", line[0]))
            in_vendor = strncasecmp(line, pci_id, 4) == 0;
        found = in_vendor && line[0] == '\t' && strlen(line) > 7 &&
                strncasecmp(line + 1, pci_id + 5, 4) == 0;
    }
    if (found)
        snprintf(model, capacity, "%.*s", (int)strcspn(line + 7, "\n"), line + 7);
    if (in)
        fclose(in);
    return found;
}

static void identify(struct drm_card *card)
{
    struct gpu_identity *identity = &card->identity;
    unsigned domain, bus, device, function;
    struct utsname system;
    char model[80];

    if (!sysroot_line(card->device.text, "product_name", identity->name, sizeof(identity->name))) {
        if (!find_model("/usr/share/misc/pci.ids", card->pci_id, model, sizeof(model)) &&
            !find_model("/usr/share/hwdata/pci.ids", card->pci_id, model, sizeof(model)))
            snprintf(model, sizeof(model), "GPU %s", card->pci_id);
        snprintf(identity->name, sizeof(identity->name), "%s %s", card->vendor->name, model);
    }
    sysroot_line(card->device.text, "unique_id", identity->uuid, sizeof(identity->uuid));
    if (sscanf(card->bus, "%x:%x:%x.%x", &domain, &bus, &device, &function) == 4)
        snprintf(identity->bus, sizeof(identity->bus), "%08X:%02X:%02X.%X", domain, bus, device,
                 function);
    snprintf(identity->driver, sizeof(identity->driver), "%s %s", card->driver,
             uname(&system) == 0 ? system.release : "");
    card->vendor->prepare(card);
    card->clients.bus = card->bus;
    card->clients.shared_memory = identity->shared_memory;
}

/* Reading a sensor, or fdinfo, would wake it. */
static bool is_asleep(const struct drm_card *card)
{
    char status[32];

    return sysroot_line(card->device.text, "power/runtime_status", status, sizeof(status)) &&
           text_starts_with(status, "suspend");
}

static void answer_processes(struct drm_card *card, const struct gpu_question *question,
                             struct gpu_answer *answer)
{
    drm_clients_refresh(&card->clients);
    drm_clients_search_tree(&card->clients, question);
    for (size_t i = 0; i < question->pid_count; i++) {
        struct gpu_process process;

        if (!drm_clients_sum(&card->clients, question->pids[i], &process))
            continue;
        if (card->vendor->amend_process)
            card->vendor->amend_process(card, &process);
        gpu_answer_process(answer, GPU_WHOLE, &process);
    }
}

static void drm_read(void *state, int index, const struct gpu_question *question,
                     struct gpu_answer *answer)
{
    struct drm_card *card = (struct drm_card *)state + index;
    struct gpu_reading reading = gpu_reading_blank();

    if (!card->announced) {
        identify(card);
        gpu_answer_identity(answer, GPU_WHOLE, &card->identity);
        card->announced = true;
    }
    if (!is_asleep(card)) {
        reading.lists_processes = question->wants_processes;
        if (reading.lists_processes)
            answer_processes(card, question, answer);
        card->vendor->read(card, reading.values);
        reading.values[GPU_POWER_SET_LIMIT_W] = reading.values[GPU_POWER_LIMIT_W];
    }
    gpu_answer_reading(answer, GPU_WHOLE, &reading);
}

static int compare_buses(const void *a, const void *b)
{
    return strcmp(((const struct drm_card *)a)->bus, ((const struct drm_card *)b)->bus);
}

static int drm_open(void **state, struct error *err)
{
    DIR *folder = opendir(sysroot_path("/sys/class/drm").text);
    card_list cards = {0};
    struct drm_card card;
    bool fits = true;

    while (fits && next_card(folder, &card))
        fits = ARRAY_PUSH(&cards, card);
    sysroot_close(folder);
    ARRAY_SORT(&cards, compare_buses);
    *state = cards.items;
    return fits ? (int)cards.count : error_no_memory(err);
}

static bool drm_may_exist(void)
{
    DIR *folder = opendir(sysroot_path("/sys/class/drm").text);
    struct drm_card card;
    bool found = next_card(folder, &card);

    sysroot_close(folder);
    return found;
}

const struct gpu_backend drm_backend = {
    .name = "AMD or Intel", .may_exist = drm_may_exist, .open = drm_open, .read = drm_read};
