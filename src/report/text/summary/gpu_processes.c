/* The processes on the GPUs: their table and their JSON key. */
#include <inttypes.h>

#include "base/units.h"
#include "report/text/summary/parts.h"

void summary_fill_gpu_processes(struct table *table, const struct summary *summary, size_t rows)
{
    *table = (struct table){.titles = {"Processes on GPUs", "pid", "peak GPU memory", "mean"}};
    for (size_t i = 0; i < MIN(rows, summary->gpu_processes.count); i++) {
        const struct gpu_process_totals *process = &summary->gpu_processes.top[i];
        int64_t bytes = process->peak_memory_bytes;

        labels_append(summary->labels, &table->cells, process->task);
        table_cell(table, "");
        table_cellf(table, "%" PRId64, known_or(summary->run->tasks.items[process->task].pid, 0));
        table_cell(table, known(bytes) ? units_bytes((double)bytes).text : "");
        if (isnan(process->mean_utilization_pct))
            table_cell(table, "");
        else
            table_cellf(table, "%.0f%%", process->mean_utilization_pct);
    }
}

void summary_write_gpu_processes(struct json_writer *json, const struct summary *summary)
{
    json_begin_array(json, "gpu_processes");
    for (size_t i = 0; i < summary->gpu_processes.count; i++) {
        const struct gpu_process_totals *process = &summary->gpu_processes.top[i];
        const struct task *task = &summary->run->tasks.items[process->task];

        json_begin_object(json, NULL);
        json_int(json, "task_id", process->task);
        json_int(json, "pid", task->pid);
        json_string(json, "name", task->name);
        json_int(json, "peak_memory_bytes", process->peak_memory_bytes);
        json_double(json, "mean_utilization_pct", process->mean_utilization_pct);
        json_end_object(json);
    }
    json_end_array(json);
}
