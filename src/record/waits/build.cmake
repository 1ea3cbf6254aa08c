runchart_linux_only(blocked.c call.c choice.c descriptor.c event_loop.c holders.c kernel_state.c
                    open_files.c polled_lock.c process_waits.c sockets.c stretch.c threads.c
                    waits.c)
