runchart_linux_only(discovery.c memory.c pss_reader.c sampler.c traces.c)
