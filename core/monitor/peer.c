#include "peer.h"

#include <sys/socket.h>
#include <sys/stat.h>

#ifdef __linux__

/* Every sandbox has a PID namespace of its own. */
bool peer_is_users_own(int fd)
{
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        peer.uid != geteuid() || peer.pid <= 0)
        return false;
    CH_AUTO char *path = ch_format("/proc/%ld/ns/pid", (long)peer.pid);
    struct stat theirs, ours;
    return stat(path, &theirs) == 0 && stat("/proc/self/ns/pid", &ours) == 0 &&
           theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

#else

/* Here every sandbox is in a virtual machine, which no Unix socket leaves. */
bool peer_is_users_own(int fd)
{
    uid_t user;
    gid_t group;
    return getpeereid(fd, &user, &group) == 0 && user == geteuid();
}

#endif
