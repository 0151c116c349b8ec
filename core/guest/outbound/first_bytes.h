/* Finds the host that a client names in its first bytes: TLS's server name, or HTTP's Host. */
#ifndef CH_GUEST_FIRST_BYTES_H
#define CH_GUEST_FIRST_BYTES_H

#include "names.h"

enum first_bytes {
    FIRST_BYTES_NAMED,
    FIRST_BYTES_UNNAMED,
    FIRST_BYTES_INCOMPLETE,
};

/* `name` is valid only after FIRST_BYTES_NAMED. */
enum first_bytes first_bytes_host(const uint8_t *bytes, size_t length, char name[NAME_SIZE]);

#endif
