runchart_linux_only(ends.c exec_notice.c new_pids.c pace.c passive.c starts.c
                    unread_cpu.c watcher.c)
