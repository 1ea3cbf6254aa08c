runchart_linux_only(cgroup.c disks.c host.c)
