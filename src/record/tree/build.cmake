runchart_linux_only(discovery.c)
