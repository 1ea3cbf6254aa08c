runchart_linux_only(discovery.c discovery_exec.c)
