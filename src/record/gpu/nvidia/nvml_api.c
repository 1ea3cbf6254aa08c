#include "record/gpu/nvidia/nvml_api.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/array.h"

/* Never the unversioned name, which is also that of the toolkit's link-time stub. */
static const char *const library_names[] = {"libnvidia-ml.so.1",
                                            "/usr/lib/wsl/lib/libnvidia-ml.so.1"};

struct nv_text nv_describe(int code)
{
    static const char *const meanings[] = {
        [NV_ERROR_NO_PERMISSION] = "permission is denied",
        [NV_ERROR_DRIVER_NOT_LOADED] = "the driver is not loaded",
        [NV_ERROR_GPU_IS_LOST] = "the GPU is lost",
        [NV_ERROR_RESET_REQUIRED] = "the GPU needs a reset",
        [NV_ERROR_OPERATING_SYSTEM] = "the system or a cgroup blocks access",
        [NV_ERROR_LIB_RM_VERSION_MISMATCH] =
            "the library and the kernel module differ in version; a reboot usually helps",
        [NV_ERROR_GPU_NOT_FOUND] = "the driver finds no GPU",
    };
    bool listed = code >= 0 && (size_t)code < COUNT_OF(meanings) && meanings[code];
    struct nv_text result;

    snprintf(result.text, sizeof(result.text), "%s (NVML code %d)",
             listed ? meanings[code] : "the driver reports an error", code);
    return result;
}

static struct nv_process_list find_process_list(void *library, const char *kind)
{
    /* Early 535 drivers lengthened the entries without renaming the function. */
    bool early_535 = dlsym(library, "nvmlDeviceGetConfComputeMemSizeInfo") &&
                     !dlsym(library, "nvmlDeviceGetRunningProcessDetailList");
    const struct {
        const char *suffix;
        unsigned stride;
    } versions[] = {{"_v3", early_535 ? NV_STRIDE_EARLY_535 : NV_STRIDE_V2},
                    {"_v2", NV_STRIDE_V2},
                    {"", NV_STRIDE_V1}};
    struct nv_process_list list = {0};

    for (size_t i = 0; i < COUNT_OF(versions) && !list.get; i++) {
        char symbol[80];

        snprintf(symbol, sizeof(symbol), "nvmlDeviceGet%sRunningProcesses%s", kind,
                 versions[i].suffix);
        list.get = (__typeof__(list.get))dlsym(library, symbol);
        list.stride = versions[i].stride;
    }
    return list;
}

int nv_load(struct nv_api *api, struct error *err)
{
    static const char *const kinds[NV_PROCESS_LIST_COUNT] = {"Compute", "Graphics", "MPSCompute"};
    void *library = NULL;

    for (size_t i = 0; i < COUNT_OF(library_names) && !library; i++)
        library = dlopen(library_names[i], RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return error_set(err, -ENODEV, "%s cannot be loaded", library_names[0]);

#define NV_RESOLVE(member, symbol, parameters) \
    api->member = (__typeof__(api->member))dlsym(library, #symbol);
    NV_FUNCTIONS(NV_RESOLVE)
#undef NV_RESOLVE
    for (size_t i = 0; i < NV_PROCESS_LIST_COUNT; i++)
        api->process_lists[i] = find_process_list(library, kinds[i]);
    if (!api->init || !api->count || !api->handle)
        return error_set(err, -ENOSYS, "%s lacks basic functions", library_names[0]);
    return 0;
}

int nv_init(const struct nv_api *api, struct error *err)
{
    int code = api->init();

    if (code == NV_SUCCESS)
        return 0;
    bool absent = code == NV_ERROR_DRIVER_NOT_LOADED || code == NV_ERROR_LIBRARY_NOT_FOUND ||
                  code == NV_ERROR_GPU_NOT_FOUND;
    return error_set(err, absent ? -ENODEV : -EIO, "%s", nv_describe(code).text);
}
