/* Keys of the facts that views rely on. Sources may add others, which are shown as they are. */
#ifndef RUNCHART_MODEL_FACTS_H
#define RUNCHART_MODEL_FACTS_H

/* About the run. After a merge, each tree also has those of its own recording. */
#define FACT_FORMAT "format"             /* as `summary --json` spells it */
#define FACT_TITLE "title"               /* the command line, or what the source calls itself */
#define FACT_CAPTURE "capture"           /* the tier that recorded it */
#define FACT_WHOLE_SYSTEM "whole_system" /* "1": the tree is every process of the machine */
#define FACT_VERSION "runchart_version"
#define FACT_DIRECTORY "directory"
#define FACT_COMMIT "git_commit" /* of the checkout in which the command was started */
#define FACT_INTERVAL_NS "interval_ns"
#define FACT_WHOLE_DURATION_NS "whole_duration_ns" /* of a cropped run, before the crop */
#define FACT_WAITS "waits" /* "1": waits were recorded; anything else says why they were not */
#define FACT_PYTHON_VERSION "python_version" /* of the last interpreter that was sampled */
#define FACT_PYTHON_EVENT "python_event"     /* the one that the user chose, if any */
#define FACT_PYTHON_RATE_HZ "python_rate_hz" /* the mean rate of the Python samples */
#define FACT_PROFILER "profiler"
#define FACT_RANK_COUNT "rank_count" /* as the launcher states it */
#define FACT_LAUNCHER "launcher"     /* that gave the rank: torchrun, openmpi, pmi or slurm */
#define FACT_SETTING_PREFIX "env."   /* then the name of a performance setting */

/* About a host, whose track has the host's name. */
#define FACT_CPUS "cpus"
#define FACT_MEMORY_BYTES "memory_bytes" /* also about a GPU */
#define FACT_KERNEL "kernel"
#define FACT_OS "os"
#define FACT_CPU_MODEL "cpu_model"
#define FACT_CPU_GOVERNOR "cpu_governor"
#define FACT_BOOT_ID "boot_id"

/* About a tree. */
#define FACT_CPU_LIMIT "cpu_limit" /* cores that it may use: the least of affinity and quota */
#define FACT_CPU_QUOTA "cpu_quota" /* in cores; absent without a quota */
#define FACT_TIME_LIMIT_NS "time_limit_ns" /* what was left of a Slurm job's time at the start */
#define FACT_MEMORY_LIMIT_BYTES "memory_limit_bytes" /* the cgroup's; absent without one */

/* About a GPU, whose track has the model's name and the GPU's index. */
#define FACT_GPU_UUID "uuid"
#define FACT_GPU_BUS "pci_bus"
#define FACT_GPU_DRIVER "driver"
#define FACT_GPU_IN_USE "in_use" /* "1": a recorded process was seen on it */
#define FACT_GPU_POWER_LIMIT_W "power_limit_w"
#define FACT_GPU_SHARED_MEMORY "shared_memory" /* "1": its memory is the host's */

#endif
