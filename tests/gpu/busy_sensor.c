/* Preloaded, it makes a file that holds "EBUSY" fail to read, as a sleeping card's sensors do. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
ssize_t pread(int fd, void *bytes, size_t size, off_t offset)
{
    __typeof__(&pread) real = (__typeof__(&pread))dlsym(RTLD_NEXT, "pread64");
    ssize_t length = real(fd, bytes, size, offset);

    if (length < 5 || memcmp(bytes, "EBUSY", 5) != 0)
        return length;
    errno = EBUSY;
    return -1;
}
