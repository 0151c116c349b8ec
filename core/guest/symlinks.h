/* The symlinks that the guest makes, because they lie where only it can write. */
#ifndef CH_GUEST_SYMLINKS_H
#define CH_GUEST_SYMLINKS_H

/* In the share folder: for each symlink its path and its target, each ending in NUL. */
#define GUEST_SYMLINKS_FILE "symlinks"

/* Called before each command, since an earlier one may have emptied /tmp. */
void guest_make_symlinks(void);

#endif
