/* Sorts well-known programs into kinds, for "colour by kind". */
#include <string.h>

#include "report/page/parts.h"

static const struct {
    const char *kind;
    const char *programs; /* each between spaces */
} kinds[] = {
    {"compiler", " cc c++ gcc g++ cc1 cc1plus cc1obj f951 lto1 clang clang++ gfortran rustc "
                 "compile javac tsc swiftc nvcc cicc ptxas ccache sccache "},
    {"assembler", " as nasm yasm asm "},
    {"linker", " ld ld.bfd ld.gold ld.lld lld mold collect2 link ar ranlib strip objcopy "},
    {"build tool", " make gmake ninja cmake ctest meson cargo go bazel bitbake gradle mvn npm "
                   "configure libtool "},
    {"shell", " sh bash dash zsh ksh ash fish "},
    {"interpreter", " python perl ruby node java lua php R julia "},
    {"archiver", " tar gzip pigz xz zstd bzip2 zip unzip cpio "},
    {"utility", " cat cp mv rm ln mkdir chmod install touch sed awk gawk mawk grep find xargs sort "
                "uniq cut tr head tail wc expr env sleep basename dirname date uname "},
};

const char *process_kind(const char *program)
{
    char word[32];
    size_t length = strlen(program);

    /* First as it is, and then without a version: gcc-12, python3.11. */
    for (int attempt = 0; attempt < 2 && length + 3 <= sizeof(word); attempt++) {
        snprintf(word, sizeof(word), " %.*s ", (int)length, program);
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            if (!strchr(program, ' ') && strstr(kinds[i].programs, word))
                return kinds[i].kind;
        while (length > 0 && strchr("0123456789.-", program[length - 1]))
            length--;
    }
    return "other";
}
