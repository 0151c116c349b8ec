/* The user and groups that a process seems to have, changed by the kernel's own rules. */
#ifndef CH_SUDO_IDENTITY_H
#define CH_SUDO_IDENTITY_H

#include <stdbool.h>
#include <stdint.h>

/* In place of an ID: leave it as it is. */
#define ID_UNCHANGED UINT32_MAX

enum {
    GROUP_LIMIT = 64
};

struct ids {
    uint32_t real, effective, saved;
};

/* {0} is root. */
struct identity {
    struct ids user, group;
    uint32_t group_count;
    uint32_t groups[GROUP_LIMIT];
};

/* Like setresuid(), setreuid() and setuid(), for users or groups. They give 0 or -EPERM. */
int ids_set_all(struct ids *ids, bool is_root, struct ids wanted);
int ids_set_pair(struct ids *ids, bool is_root, uint32_t real, uint32_t effective);
int ids_set_one(struct ids *ids, bool is_root, uint32_t id);

#endif
