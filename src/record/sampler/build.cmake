runchart_linux_only(discovery.c memory.c pss_reader.c sampler.c process_series.c)
