runchart_linux_only(between_ticks.c footprint.c memory.c pss_reader.c read.c repeats.c
                    rounds.c samples.c sum.c unseen.c)
