runchart_linux_only(exec_notice.c new_pids.c pace.c passive.c unread_cpu.c watcher.c)
