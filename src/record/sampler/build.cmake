runchart_linux_only(memory.c pss_reader.c kernel_counters.c sampler.c process_series.c)
