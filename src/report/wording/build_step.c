/* What to do about a step of a build's log, which its kind tells. */
#include <fnmatch.h>

#include "report/wording/sentences.h"

/* By patterns for a task's category: BitBake's task, cargo's kind of unit, or ninja's extension. */
static const struct {
    const char *patterns[4], *advice;
} remedies[] = {
    {{"do_fetch"},
     "Keep `DL_DIR` between builds, or fetch from a nearer mirror with `PREMIRRORS`."},
    {{"do_package_write_*"},
     "If most of that is compressing debug packages, `INHIBIT_PACKAGE_DEBUG_SPLIT` or a lighter "
     "compression shortens it; a kept `SSTATE_DIR` skips it while the recipe is unchanged."},
    {{"do_rootfs", "do_image*"},
     "Put fewer packages into the image, or make fewer kinds of image in `IMAGE_FSTYPES`."},
    {{"do_*"},
     "Keep `SSTATE_DIR` between builds or use `SSTATE_MIRRORS`, so that it runs only when the "
     "recipe changes."},
    {{"build script (run)"},
     "If that script compiles a C library or generates bindings, see whether a feature of the "
     "crate "
     "uses the system's library or ready bindings instead."},
    {{"compile"},
     "Turn off the features of that crate that you do not use or, if it is your own, split it into "
     "crates that can compile side by side."},
    {{".o", ".obj"},
     "Split that source up or include less in it; clang's `-ftime-trace` shows what costs most."},
    {{".exe", ".elf", ".so", ".dll"},
     "Try a parallel linker, with `-fuse-ld=mold` or `-fuse-ld=lld`, or link less debug "
     "information."},
};

const char *build_step_advice(const struct task *step)
{
    for (size_t i = 0; step->kind == TASK_BUILD_STEP && step->category && i < COUNT_OF(remedies);
         i++)
        for (size_t j = 0; j < COUNT_OF(remedies[i].patterns) && remedies[i].patterns[j]; j++)
            if (fnmatch(remedies[i].patterns[j], step->category, 0) == 0)
                return remedies[i].advice;
    return NULL;
}

void word_long_step(struct buffer *text, struct buffer *advice, const struct summary *summary,
                    const struct finding *finding)
{
    const char *remedy = build_step_advice(&summary->run->tasks.items[finding_task(finding)]);

    buffer_puts(text, "The build waited for one step, ");
    say_task(text, summary, finding_task(finding));
    buffer_puts(text, ", for ");
    say_length(text, summary, finding->cost_ns);
    buffer_putc(text, '.');
    buffer_puts(advice,
                remedy ? remedy
                       : "Speed that step up, or split it into steps that can run side by side.");
}
