runchart_linux_only(exec_stack.c ptrace.c stops.c tracee.c tracer.c untraceable.c)
