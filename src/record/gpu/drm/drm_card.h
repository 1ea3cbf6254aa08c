/* A card under /sys/class/drm, and what differs between its vendors. */
#ifndef RUNCHART_RECORD_GPU_DRM_DRM_CARD_H
#define RUNCHART_RECORD_GPU_DRM_DRM_CARD_H

#include "record/gpu/drm/drm_clients.h"
#include "record/gpu/reader/sysroot.h"

struct drm_card {
    const struct drm_vendor *vendor;
    struct sysroot_path folder; /* cardN */
    struct sysroot_path device; /* cardN/device */
    struct sysroot_path hwmon;  /* need not exist */
    char driver[32], bus[32], pci_id[16];
    struct gpu_identity identity;
    bool announced;
    struct drm_clients clients;

    int64_t kfd_ids[8]; /* AMD: its names in the ROCm driver, one for each partition */
    size_t kfd_id_count;

    char energy_file[32], temperature_file[32]; /* Intel */
    double energy_j;
    int64_t energy_ns;
};

struct drm_vendor {
    const char *name;
    const char *drivers[2];

    /* Finds out what does not change, without waking the card. */
    void (*prepare)(struct drm_card *card);
    void (*read)(struct drm_card *card, double *values);

    /* Mends a process's figures with what fdinfo does not show. May be NULL. */
    void (*amend_process)(const struct drm_card *card, struct gpu_process *process);
};

extern const struct drm_vendor amd_vendor, intel_vendor;

/* Whether the card's hwmon folder has such a file. */
bool drm_card_has_sensor(const struct drm_card *card, const char *name);

/* Whether there is a card at the PCI address, as sysfs spells it. */
bool drm_card_exists_at(const char *bus);

#endif
