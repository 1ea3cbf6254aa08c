/*
 * The part of NVIDIA's management library that is used, declared here so that no CUDA toolkit is
 * needed to build. tests/cli/test_gpu_abi.py holds it against the real header.
 */
#ifndef RUNCHART_RECORD_GPU_NVIDIA_NVML_API_H
#define RUNCHART_RECORD_GPU_NVIDIA_NVML_API_H

#include "base/error.h"

enum nv_code {
    NV_SUCCESS = 0,
    NV_ERROR_NOT_SUPPORTED = 3,
    NV_ERROR_NO_PERMISSION = 4,
    NV_ERROR_NOT_FOUND = 6,
    NV_ERROR_INSUFFICIENT_SIZE = 7,
    NV_ERROR_DRIVER_NOT_LOADED = 9,
    NV_ERROR_LIBRARY_NOT_FOUND = 12,
    NV_ERROR_FUNCTION_NOT_FOUND = 13,
    NV_ERROR_GPU_IS_LOST = 15,
    NV_ERROR_RESET_REQUIRED = 16,
    NV_ERROR_OPERATING_SYSTEM = 17,
    NV_ERROR_LIB_RM_VERSION_MISMATCH = 18,
    NV_ERROR_ARGUMENT_VERSION_MISMATCH = 25,
    NV_ERROR_DEPRECATED = 26,
    NV_ERROR_GPU_NOT_FOUND = 28,
};

enum nv_constant {
    NV_TEMPERATURE_GPU = 0,
    NV_CLOCK_SM = 1,
    NV_CLOCK_MEM = 2,
    NV_PSTATE_15 = 15,
    NV_DEVICE_MIG_ENABLE = 1,
};

typedef struct nv_device *nv_handle;
typedef unsigned long long nv_u64;

#define NV_VERSION_WORD(type, version) ((unsigned)sizeof(type) | (unsigned)(version) << 24)

struct nv_utilization {
    unsigned gpu, memory;
};

struct nv_memory {
    nv_u64 total, free, used;
};

struct nv_memory_v2 {
    unsigned version;
    nv_u64 total, reserved, free, used;
};

struct nv_pci {
    char legacy_bus_id[16];
    unsigned numbers[5];
    char bus_id[32];
};

struct nv_temperature {
    unsigned version;
    int sensor, celsius;
};

/* How every entry of a process list begins. The driver decides how long an entry is. */
struct nv_process {
    unsigned pid;
    nv_u64 memory;
};

enum nv_process_stride {
    NV_STRIDE_V1 = 16,
    NV_STRIDE_V2 = 24,
    NV_STRIDE_EARLY_535 = 32,
};

struct nv_process_sample {
    unsigned pid;
    nv_u64 time_us;
    unsigned sm, memory, encoder, decoder;
};

/* X(member, symbol, parameters). All return an enum nv_code. A bare name is the oldest ABI. */
/* clang-format off */
#define NV_FUNCTIONS(X) \
    X(init, nvmlInit_v2, (void)) \
    X(count, nvmlDeviceGetCount_v2, (unsigned *)) \
    X(handle, nvmlDeviceGetHandleByIndex_v2, (unsigned, nv_handle *)) \
    X(driver, nvmlSystemGetDriverVersion, (char *, unsigned)) \
    X(name, nvmlDeviceGetName, (nv_handle, char *, unsigned)) \
    X(uuid, nvmlDeviceGetUUID, (nv_handle, char *, unsigned)) \
    X(pci, nvmlDeviceGetPciInfo_v3, (nv_handle, struct nv_pci *)) \
    X(utilization, nvmlDeviceGetUtilizationRates, (nv_handle, struct nv_utilization *)) \
    X(memory, nvmlDeviceGetMemoryInfo, (nv_handle, struct nv_memory *)) \
    X(memory_v2, nvmlDeviceGetMemoryInfo_v2, (nv_handle, struct nv_memory_v2 *)) \
    X(power, nvmlDeviceGetPowerUsage, (nv_handle, unsigned *)) \
    X(set_limit, nvmlDeviceGetPowerManagementLimit, (nv_handle, unsigned *)) \
    X(enforced_limit, nvmlDeviceGetEnforcedPowerLimit, (nv_handle, unsigned *)) \
    X(energy, nvmlDeviceGetTotalEnergyConsumption, (nv_handle, nv_u64 *)) \
    X(temperature, nvmlDeviceGetTemperature, (nv_handle, int, unsigned *)) \
    X(temperature_v, nvmlDeviceGetTemperatureV, (nv_handle, struct nv_temperature *)) \
    X(clock, nvmlDeviceGetClockInfo, (nv_handle, int, unsigned *)) \
    X(fan, nvmlDeviceGetFanSpeed, (nv_handle, unsigned *)) \
    X(pstate, nvmlDeviceGetPerformanceState, (nv_handle, unsigned *)) \
    X(event_reasons, nvmlDeviceGetCurrentClocksEventReasons, (nv_handle, nv_u64 *)) \
    X(throttle_reasons, nvmlDeviceGetCurrentClocksThrottleReasons, (nv_handle, nv_u64 *)) \
    X(mig_mode, nvmlDeviceGetMigMode, (nv_handle, unsigned *, unsigned *)) \
    X(mig_slots, nvmlDeviceGetMaxMigDeviceCount, (nv_handle, unsigned *)) \
    X(mig_handle, nvmlDeviceGetMigDeviceHandleByIndex, (nv_handle, unsigned, nv_handle *)) \
    X(process_samples, nvmlDeviceGetProcessUtilization, (nv_handle, struct nv_process_sample *, unsigned *, nv_u64))
/* clang-format on */

#define NV_PROCESS_LIST_COUNT 3

struct nv_process_list {
    int (*get)(nv_handle device, unsigned *count, void *entries);
    unsigned stride;
};

/* Any function may be NULL but the first three. */
struct nv_api {
#define NV_MEMBER(member, symbol, parameters) \
    int(*member) parameters; /* NOLINT(bugprone-macro-parentheses) */
    NV_FUNCTIONS(NV_MEMBER)
#undef NV_MEMBER
    struct nv_process_list process_lists[NV_PROCESS_LIST_COUNT];
};

#define NV_CALL(api, member, ...) \
    ((api)->member ? (api)->member(__VA_ARGS__) : NV_ERROR_FUNCTION_NOT_FOUND)

/* These give -ENODEV if there is no library, or no driver or GPU. */
int nv_load(struct nv_api *api, struct error *err);
int nv_init(const struct nv_api *api, struct error *err);

/* What a code means, in words of our own: the toolkit's stub answers with a banner. */
struct nv_text {
    char text[96];
};
struct nv_text nv_describe(int code);

#endif
