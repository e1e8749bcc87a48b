/* Preloaded into the server: while the file $HOLD exists, a flush creates $HELD and waits. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static int flush(const char *name, int fd) {
    if (access(getenv("HOLD"), F_OK) == 0) {
        close(open(getenv("HELD"), O_CREAT | O_WRONLY, 0600));
        while (access(getenv("HOLD"), F_OK) == 0) usleep(1000);
    }
    return ((int (*)(int))dlsym(RTLD_NEXT, name))(fd);
}

int fsync(int fd) { return flush("fsync", fd); }
int fdatasync(int fd) { return flush("fdatasync", fd); }
