/* What the plugin leaves in the sandbox's share for the program `sudo`. One path a line. */
#ifndef CH_SUDO_SHARE_H
#define CH_SUDO_SHARE_H

/* The mounts that hold the user's own files, where no pretended owner is recorded. */
#define SUDO_USER_MOUNTS "sudo/user-mounts"
/* The image's paths that need the owner's write permission before a pretended root can use them. */
#define SUDO_READ_ONLY "sudo/read-only"

#endif
