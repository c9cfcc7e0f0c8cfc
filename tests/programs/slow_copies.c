/* A library to preload, which makes every single copy take 5 ms longer. A preset that uses them then loses on any machine. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#define DELAYED(name)                                                                                         \
    ssize_t name(pid_t process, const struct iovec *local, unsigned long locals, const struct iovec *remote, \
                 unsigned long remotes, unsigned long flags) {                                               \
        usleep(5000);                                                                                         \
        return ((__typeof__(&name))dlsym(RTLD_NEXT, #name))(process, local, locals, remote, remotes, flags);  \
    }

DELAYED(process_vm_readv)
DELAYED(process_vm_writev)
