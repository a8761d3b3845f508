// Preloaded, this makes every disk one with no locks and no flush for folders.

#include <errno.h>
#include <sys/stat.h>

int flock(int handle, int operation) {
    errno = ENOSYS;
    return -1;
}

int fsync(int handle) {
    struct stat status;
    if (fstat(handle, &status) == 0 && !S_ISDIR(status.st_mode)) return 0;
    errno = EINVAL;
    return -1;
}
