# The same workload with AddressSanitizer, whose leak check fails under a tracer.
add_executable(workload_sanitized programs/workload.c)
target_compile_options(workload_sanitized PRIVATE -fsanitize=address)
target_link_options(workload_sanitized PRIVATE -fsanitize=address)
target_link_libraries(workload_sanitized PRIVATE Threads::Threads)

add_library(clock_step MODULE shims/clock_step.c)
