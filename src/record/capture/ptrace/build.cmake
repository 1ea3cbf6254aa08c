runchart_linux_only(exec_stack.c ptrace.c tracee.c untraceable.c)
