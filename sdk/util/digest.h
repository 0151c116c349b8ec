/* Digests and random names. */
#ifndef CH_UTIL_DIGEST_H
#define CH_UTIL_DIGEST_H

#include "util/base.h"

/* SHA-256, as 64 hexadecimal digits. */
char *ch_digest(const void *bytes, size_t length);
/* A file name for a folder: its own name, with each character but letters and digits replaced by
 * "_", and a digest of its whole path. */
char *ch_folder_id(const char *path);
/* That many random hexadecimal digits, at most 256. */
char *ch_random_hex(size_t digits);

#endif
