runchart_linux_only(cgroup.c disks.c network.c host.c)
