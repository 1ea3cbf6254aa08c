runchart_linux_only(asyncio.c code.c interpreter.c layout.c line_table.c output.c pace.c remote.c
                    sampler.c source.c source_text.c stack.c target.c thread.c timeline.c wait_query.c)
