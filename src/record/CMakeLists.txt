runchart_layer(record USES model store symbols import)
target_link_libraries(runchart_record PUBLIC Threads::Threads)
runchart_linux_only(perf_ring.c capture/aside.c capture/exec_stack.c capture/ptrace.c
                    capture/tracee.c)
if(NOT RUNCHART_POSIX)
  runchart_use_library(runchart_record libelf)
endif()
