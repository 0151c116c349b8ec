/* bwrap-enter [--env NAME=VALUE]... PROGRAM [ARG...]
 *
 * The first program inside the sandbox, linked statically. It sets the image's variables, waits
 * until the supervisor is ready, closes inherited descriptors, and executes PROGRAM. */
#include "descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool wait_for_supervisor(void)
{
    char byte = 0;
    return write(FD_CONTROL, &byte, 1) == 1 && read(FD_CONTROL, &byte, 1) == 1;
}

/* A descriptor inherited from the user's shell could give access to the host's files. */
static bool keep_only_standard_streams(void)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO)
            fcntl(fd, F_SETFD, FD_CLOEXEC);
    }
    return closedir(folder) == 0;
}

int main(int argc, char **argv)
{
    int log = dup(STDERR_FILENO);
    for (; argc > 3 && strcmp(argv[1], "--env") == 0; argc -= 2, argv += 2)
        putenv(argv[2]);
    if (argc < 2 || !wait_for_supervisor())
        return EXIT_FAILURE;
    if (setsid() >= 0 && keep_only_standard_streams() && dup2(FD_ASIDE, STDERR_FILENO) >= 0)
        execv(argv[1], argv + 1);
    dup2(log, STDERR_FILENO);
    perror(argv[1]);
    return EXIT_FAILURE;
}
