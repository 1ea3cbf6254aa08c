#include "analyze/tasks/programs.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"

/* clang-format off */
const struct program known_programs[] = {
    {"", ROLE_OTHER},
    {" sh bash dash zsh ksh ash busybox ", ROLE_SHELL},
    {" python pypy perl ruby node nodejs php lua Rscript tclsh ", ROLE_INTERPRETER},

    {" make gmake ", ROLE_JOB_RUNNER, "`make -jN`", "-j", "--jobs"},
    {" ninja samu ", ROLE_JOB_RUNNER, "`ninja -j N`", "-j", NULL, true},
    {" xargs ", ROLE_JOB_RUNNER, "`xargs -P N`", "-P", "--max-procs"},
    {" parallel ", ROLE_JOB_RUNNER, "`parallel -j N`", "-j", "--jobs", true},
    {" cargo ", ROLE_JOB_RUNNER, "`cargo -j N`", "-j", "--jobs", true},
    {" go ", ROLE_JOB_RUNNER, "`go -p N`", "-p", NULL, true},
    {" scons ", ROLE_JOB_RUNNER, "`scons -j N`", "-j", "--jobs"},
    {" ctest ", ROLE_JOB_RUNNER, "`ctest -j N`", "-j", "--parallel"},
    {" prove ", ROLE_JOB_RUNNER, "`prove -j N`", "-j", "--jobs"},
    {" bats ", ROLE_JOB_RUNNER, "`bats --jobs N`", "-j", "--jobs"},
    {" tox ", ROLE_JOB_RUNNER, "`tox -p N`", "-p", "--parallel"},
    {" lto-wrapper ", ROLE_JOB_RUNNER, "linking with `-flto=N`"},

    {" pytest py.test ", ROLE_TEST_RUNNER, "`pytest -n N`, with pytest-xdist", "-n", "--numprocesses"},
    {" unittest ", ROLE_TEST_RUNNER, "`pytest -n N`, with pytest-xdist"},
    {" mocha _mocha ", ROLE_TEST_RUNNER, "`mocha --parallel --jobs N`", "-j", "--jobs"},
    {" jest ", ROLE_TEST_RUNNER, "`jest --maxWorkers N`", "-w", "--maxWorkers"},
    {" compileall ", ROLE_TEST_RUNNER, "`compileall -j N`", "-j", "--workers"},
    {" pylint ", ROLE_TEST_RUNNER, "`pylint -j N`", "-j", "--jobs"},
    {" cppcheck ", ROLE_TEST_RUNNER, "`cppcheck -j N`", "-j"},
    {" sphinx-build sphinx ", ROLE_TEST_RUNNER, "`sphinx-build -j N`", "-j", "--jobs"},

    {" xz ", ROLE_COMPRESSOR, "`xz -T0`, or `XZ_OPT=-T0` where another program starts it; below 50 MB, add `--block-size=4MiB`", "-T", "--threads"},
    {" zstd ", ROLE_COMPRESSOR, "`zstd -T0`, or `ZSTD_NBTHREADS=N` where another program starts it", "-T", "--threads"},
    {" gzip ", ROLE_COMPRESSOR, "`pigz`, which writes the same format on every core, or `zstd -T0`"},
    {" bzip2 ", ROLE_COMPRESSOR, "`lbzip2` or `pbzip2`, which write the same format on every core"},
    {" pigz ", ROLE_COMPRESSOR, "`pigz -p N`", "-p", "--processes"},
    {" pbzip2 ", ROLE_COMPRESSOR, "`pbzip2 -pN`", "-p"},
    {" lbzip2 ", ROLE_COMPRESSOR, "`lbzip2 -n N`", "-n"},
    {" lzip ", ROLE_COMPRESSOR, "`plzip`, which writes the same format on every core"},
    {" sort ", ROLE_COMPRESSOR, "`sort --parallel=N -S 25%`, and `LC_ALL=C` if byte order will do", NULL, "--parallel"},
    {" lzma lz4 brotli zip 7z 7za zstdmt unxz xzcat ", ROLE_COMPRESSOR},

    {" npm npx npm-cli.js ", ROLE_INSTALLER, "`~/.npm`, and pass `--prefer-offline`"},
    {" yarn pnpm ", ROLE_INSTALLER, "its store, and pass `--prefer-offline`"},
    {" pip ", ROLE_INSTALLER, "the folder that `pip cache dir` prints"},
    {" uv ", ROLE_INSTALLER, "the folder that `uv cache dir` prints"},
    {" conda mamba micromamba ", ROLE_INSTALLER, "its `pkgs` folder"},

    {" configure ", ROLE_CONFIGURE},
    {" cmake meson ", ROLE_GENERATOR},
    {" cc gcc g++ c++ clang clang++ gfortran nvcc ", ROLE_COMPILER_DRIVER},
    {" cc1 cc1plus cc1obj f951 gnat1 lto1 cicc rustc javac ", ROLE_COMPILER},
    {" as ptxas ", ROLE_ASSEMBLER},
    {" collect2 ", ROLE_LINK_WRAPPER},
    {" ld ld.bfd ld.gold ld.lld lld mold ld.mold ", ROLE_LINKER},
    {" sleep usleep ", ROLE_SLEEP},
    {" timeout ", ROLE_TIMEOUT},
    {" grep egrep fgrep test [ which cmp diff ls pgrep pidof expr stat rm kill pkg-config ", ROLE_PROBE},
};
/* clang-format on */

static const struct program *listed(const char *name, size_t size)
{
    char padded[32];

    if (size == 0 || size + 3 > sizeof(padded) || memchr(name, ' ', size))
        return NULL;
    snprintf(padded, sizeof(padded), " %.*s ", (int)size, name);
    for (size_t i = 0; i < COUNT_OF(known_programs); i++)
        if (strstr(known_programs[i].names, padded))
            return &known_programs[i];
    return NULL;
}

const struct program *program_named(const char *name)
{
    size_t size = strcspn(name, " "); /* a title, such as "npm install", begins with the name */
    const struct program *program = listed(name, size);

    while (size > 0 && strchr("0123456789.-", name[size - 1]))
        size--;
    program = program ? program : listed(name, size);
    if (program)
        return program;
    size_t start = size;
    while (start > 0 && name[start - 1] != '-')
        start--;
    program = listed(name + start, size - start);
    bool is_toolchain =
        program && program->role >= ROLE_COMPILER_DRIVER && program->role <= ROLE_LINKER;
    return is_toolchain ? program : known_programs;
}

const char *program_script(const struct task *task)
{
    ARGUMENTS_EACH(word, task) {
        if (*word != '-')
            return text_base_name(word);
        if (word[1] != '-' && text_ends_with(word, "c"))
            break;
    }
    return NULL;
}

/* What follows the option in `word`, which may be among other letters, as in -kj4 or -9T0. */
static const char *value_of(const struct program *program, const char *word)
{
    if (program->long_option && text_starts_with(word, program->long_option)) {
        const char *rest = word + strlen(program->long_option);
        return *rest == '=' ? rest + 1 : *rest ? NULL : rest;
    }
    if (!program->option || word[0] != '-')
        return NULL;
    const char *letter = word + 1 + strspn(word + 1, "0123456789kscfqvze");
    return *letter == program->option[1] ? letter + 1 + (letter[1] == '=') : NULL;
}

int64_t program_jobs(const struct program *program, const struct task *task)
{
    int64_t jobs = UNKNOWN;

    ARGUMENTS_EACH(word, task) {
        const char *value = value_of(program, word);
        if (!value || (*value && !isdigit((unsigned char)*value) && strcmp(value, "auto") != 0))
            continue;
        if (!*value && value + 1 < task->argv + task->argv_size)
            value++;
        jobs = isdigit((unsigned char)*value) ? strtoll(value, NULL, 10) : 0;
    }
    return jobs;
}

bool program_unpacks(const struct task *task)
{
    if (strcmp(task->name, "sort") == 0)
        return false;
    ARGUMENTS_EACH(word, task)
        if (word[0] == '-' &&
            (word[1] == '-' ? text_starts_with(word, "--decompress") || strcmp(word, "--test") == 0
                            : strpbrk(word, "dt") != NULL))
            return true;
    return false;
}
