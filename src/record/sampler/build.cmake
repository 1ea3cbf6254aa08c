runchart_linux_only(kernel_counters.c sampler.c process_series.c)
