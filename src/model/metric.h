/* The metric table: every kind of reading, described once for all output. */
#ifndef RUNCHART_MODEL_METRIC_H
#define RUNCHART_MODEL_METRIC_H

#include <stdbool.h>

/* A run can have millions of series, each with one of these enums. */
#define ONE_BYTE __attribute__((packed))

/*
 * A gauge's reading holds until the next. A counter is a running total that rises evenly between
 * readings; only its differences mean anything, except on a process, where it counts from the
 * process's start. NaN in either means unknown until the next reading.
 */
enum ONE_BYTE metric_kind {
    METRIC_GAUGE,
    METRIC_COUNTER
};

enum ONE_BYTE unit {
    UNIT_NONE,
    UNIT_COUNT,
    UNIT_NANOSECONDS,
    UNIT_BYTES,
    UNIT_PERCENT,
    UNIT_CORES,
    UNIT_WATTS,
    UNIT_JOULES,
    UNIT_CELSIUS,
    UNIT_MEGAHERTZ,
    UNIT_CODE, /* a state or a bit mask: never averaged */
};

/* X(constant, name, label for `metrics`, title, unit, kind, help). Files store the name. */
/* clang-format off */
#define METRIC_TABLE(X) \
    X(CUSTOM, "custom", "Custom", "Custom", NONE, GAUGE, "a series that carries its own name") \
    /* On a process, or on the tree. */ \
    X(CPU_TIME, "cpu_time", "CpuCores", "CPU", NANOSECONDS, COUNTER, "CPU time used; a process's leaves out its children") \
    X(MEMORY, "memory", "Memory", "Memory", BYTES, GAUGE, "resident memory with shared pages counted once (PSS)") \
    X(RSS, "rss", "Rss", "Resident memory", BYTES, GAUGE, "resident memory; the tree's sum counts shared pages once a process") \
    X(READ_BYTES, "read_bytes", "Read", "Read", BYTES, COUNTER, "bytes read from storage") \
    X(WRITE_BYTES, "write_bytes", "Write", "Written", BYTES, COUNTER, "bytes written to storage") \
    X(THREADS, "threads", "Threads", "Threads", COUNT, GAUGE, "live threads") \
    X(STATE, "state", "State", "State", CODE, GAUGE, "the character code of a process's state: R, S, D, T, Z or I") \
    X(IO_DELAY, "io_delay", "IoDelay", "I/O delay", NANOSECONDS, COUNTER, "time that a process waited for a disk") \
    X(CPU_WAIT, "cpu_wait", "CpuWait", "Waiting for a CPU", NANOSECONDS, COUNTER, "time ready to run but without a CPU, summed over threads") \
    X(SYSTEM_TIME, "system_time", "SystemCores", "CPU in the kernel", NANOSECONDS, COUNTER, "the part of cpu_time spent in the kernel") \
    X(PAGE_FAULTS, "page_faults", "PageFaults", "Page faults", COUNT, COUNTER, "minor and major page faults") \
    X(IO_CALLS, "io_calls", "IoCalls", "Read and write calls", COUNT, COUNTER, "system calls that read or write, on files, pipes and devices") \
    X(IO_CALL_BYTES, "io_call_bytes", "IoCallBytes", "Read and written by calls", BYTES, COUNTER, "bytes that io_calls moved, from storage or not") \
    X(WAKEUPS, "wakeups", "Wakeups", "Wake-ups", COUNT, COUNTER, "times that a thread was given a CPU") \
    /* On the tree, once its memory has been in doubt. */ \
    X(MEMORY_MARGIN_BELOW, "memory_margin_below", "MemoryMarginBelow", "Memory, margin below", BYTES, GAUGE, "how much less than `memory` the tree may have held") \
    X(MEMORY_MARGIN_ABOVE, "memory_margin_above", "MemoryMarginAbove", "Memory, margin above", BYTES, GAUGE, "how much more it may have held, then or since the reading before") \
    /* On the tree, or on a host. */ \
    X(PROCESSES, "processes", "Processes", "Processes", COUNT, GAUGE, "live processes") \
    X(RUNNING, "running", "Running", "Running", COUNT, GAUGE, "processes that run or are ready to") \
    X(BLOCKED, "blocked", "Blocked", "Blocked", COUNT, GAUGE, "processes in an uninterruptible wait, usually for a disk") \
    /* On a host. A percentage is stamped with the start of the interval that it covers. */ \
    X(HOST_CPU_BUSY, "host_cpu_busy", "Cpu", "Host CPU", PERCENT, GAUGE, "share of all CPUs in user, system or interrupt code") \
    X(HOST_CPU_SYSTEM, "host_cpu_system", "CpuSystem", "Host CPU in the kernel", PERCENT, GAUGE, "the part of host_cpu_busy in system or interrupt code") \
    X(HOST_CPU_IOWAIT, "host_cpu_iowait", "CpuIowait", "I/O wait", PERCENT, GAUGE, "share of all CPUs idle with I/O outstanding") \
    X(HOST_CPU_STEAL, "host_cpu_steal", "CpuSteal", "Steal", PERCENT, GAUGE, "share of all CPUs that the hypervisor gave to others") \
    X(HOST_MEMORY_USED, "host_memory_used", "HostMemory", "Host memory", BYTES, GAUGE, "memory that is not available to new programs") \
    X(HOST_MEMORY_CACHED, "host_memory_cached", "HostCache", "Page cache", BYTES, GAUGE, "page cache and buffers") \
    X(HOST_SWAP_USED, "host_swap_used", "Swap", "Swap", BYTES, GAUGE, "swap in use") \
    X(PRESSURE_CPU, "pressure_cpu", "PressureCpu", "CPU pressure", PERCENT, GAUGE, "share of time in which some task waited for a CPU") \
    X(PRESSURE_IO, "pressure_io", "PressureIo", "I/O pressure", PERCENT, GAUGE, "share of time in which some task waited for I/O") \
    X(PRESSURE_MEMORY, "pressure_memory", "PressureMemory", "Memory pressure", PERCENT, GAUGE, "share of time in which some task waited for memory") \
    X(NET_RECEIVED, "net_received", "NetReceived", "Network in", BYTES, COUNTER, "bytes received, loopback left out") \
    X(NET_SENT, "net_sent", "NetSent", "Network out", BYTES, COUNTER, "bytes sent, loopback left out") \
    /* On a whole disk. */ \
    X(DISK_READ, "disk_read", "DiskRead", "Disk read", BYTES, COUNTER, "bytes read from a whole disk") \
    X(DISK_WRITE, "disk_write", "DiskWrite", "Disk write", BYTES, COUNTER, "bytes written to a whole disk") \
    X(DISK_BUSY, "disk_busy", "DiskBusy", "Disk utilization", PERCENT, GAUGE, "share of time with a request in flight") \
    X(DISK_SPACE_USED, "disk_space_used", "DiskSpace", "Disk space", BYTES, GAUGE, "space in use on a file system") \
    /* On the tree: the control group that it runs in, which may hold other processes too. */ \
    X(CGROUP_MEMORY, "cgroup_memory", "CgroupMemory", "Cgroup memory", BYTES, GAUGE, "memory charged to the cgroup, page cache included") \
    X(CGROUP_PERIODS, "cgroup_periods", "CgroupPeriods", "Quota periods", COUNT, COUNTER, "periods of the CPU quota in which the cgroup ran") \
    X(CGROUP_THROTTLED_PERIODS, "cgroup_throttled_periods", "CgroupThrottledPeriods", "Throttled periods", COUNT, COUNTER, "periods in which the CPU quota ran out") \
    X(CGROUP_THROTTLED_TIME, "cgroup_throttled_time", "CgroupThrottled", "Throttled time", NANOSECONDS, COUNTER, "time held back by the CPU quota, summed over CPUs") \
    X(OOM_KILLS, "oom_kills", "OomKills", "OOM kills", COUNT, COUNTER, "processes that the kernel killed for lack of memory") \
    /* On a GPU. Utilization and memory may also be on a process or the tree, for its share. */ \
    X(GPU_UTILIZATION, "gpu_utilization", "Gpu", "GPU utilization", PERCENT, GAUGE, "share of time with a kernel running") \
    X(GPU_MEMORY, "gpu_memory", "GpuMemory", "GPU memory", BYTES, GAUGE, "GPU memory in use") \
    X(GPU_MEMORY_ACTIVITY, "gpu_memory_activity", "GpuMemoryActivity", "GPU memory activity", PERCENT, GAUGE, "share of time in which GPU memory was read or written") \
    X(GPU_POWER, "gpu_power", "GpuPower", "GPU power", WATTS, GAUGE, "power drawn") \
    X(GPU_ENERGY, "gpu_energy", "GpuEnergy", "GPU energy", JOULES, COUNTER, "energy used, by the device's own counter") \
    X(GPU_TEMPERATURE, "gpu_temperature", "GpuTemperature", "GPU temperature", CELSIUS, GAUGE, "temperature of the chip") \
    X(GPU_CLOCK, "gpu_clock", "GpuClock", "GPU clock", MEGAHERTZ, GAUGE, "clock of the compute units") \
    X(GPU_MEMORY_CLOCK, "gpu_memory_clock", "GpuMemoryClock", "GPU memory clock", MEGAHERTZ, GAUGE, "clock of the memory") \
    X(GPU_FAN, "gpu_fan", "GpuFan", "GPU fan", PERCENT, GAUGE, "fan speed") \
    X(GPU_PSTATE, "gpu_pstate", "GpuPstate", "GPU performance state", CODE, GAUGE, "0 is the fastest state and 15 the slowest") \
    X(GPU_THROTTLE, "gpu_throttle", "GpuThrottle", "GPU throttle reasons", CODE, GAUGE, "NVML's mask of reasons for lowered clocks") \
    X(GPU_ALLOCATED, "gpu_allocated", "GpuAllocated", "Allocated by PyTorch", BYTES, GAUGE, "GPU memory held by tensors") \
    X(GPU_RESERVED, "gpu_reserved", "GpuReserved", "Reserved by PyTorch", BYTES, GAUGE, "GPU memory that the allocator took from the driver")
/* clang-format on */

#define METRIC_CONSTANT(constant, ...) METRIC_##constant,
enum ONE_BYTE metric {
    METRIC_TABLE(METRIC_CONSTANT) METRIC_COUNT
};
#undef METRIC_CONSTANT

struct metric_info {
    const char *name;
    const char *label;
    const char *title;
    enum unit unit;
    enum metric_kind kind;
    const char *help;
};

const struct metric_info *metric_info(enum metric metric);
bool metric_find(const char *name, enum metric *metric);

/* "bytes", "percent" and so on, as files and exports spell them; "" for none. */
const char *unit_name(enum unit unit);

/* UNIT_NONE for a name that is not in the table. */
enum unit unit_find(const char *name);

#endif
