/* The files that the plugin writes in CH_SANDBOX_SHARE for the program `sudo` to read. Each has one
 * path on a line. */
#ifndef CH_SUDO_SHARE_H
#define CH_SUDO_SHARE_H

/* The mounts that hold the user's own files. sudo records no fake owner on those. */
#define SUDO_USER_MOUNTS "sudo/user-mounts"
/* The image's paths that their owner cannot write to. sudo adds that permission, since a real root
 * would not need it. */
#define SUDO_READ_ONLY "sudo/read-only"

#endif
