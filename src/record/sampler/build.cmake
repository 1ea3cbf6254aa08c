runchart_linux_only(memory.c pss_reader.c sampler.c process_series.c)
