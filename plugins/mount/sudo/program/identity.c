/* Applies the rules of setuid() and its relatives to a traced process's fake IDs. */
#include "identity.h"

#include <errno.h>

static bool is_allowed_without_root(const struct ids *ids, uint32_t id)
{
    return id == ID_UNCHANGED || id == ids->real || id == ids->effective || id == ids->saved;
}

static uint32_t changed(uint32_t old, uint32_t wanted)
{
    return wanted == ID_UNCHANGED ? old : wanted;
}

int ids_set_all(struct ids *ids, bool is_root, struct ids wanted)
{
    if (!is_root && !(is_allowed_without_root(ids, wanted.real) &&
                      is_allowed_without_root(ids, wanted.effective) &&
                      is_allowed_without_root(ids, wanted.saved)))
        return -EPERM;
    *ids = (struct ids){changed(ids->real, wanted.real), changed(ids->effective, wanted.effective),
                        changed(ids->saved, wanted.saved)};
    return 0;
}

int ids_set_pair(struct ids *ids, bool is_root, uint32_t real, uint32_t effective)
{
    /* setreuid() also sets the saved ID if it sets the real ID, or sets the effective ID to
     * anything but the old real ID. */
    bool saves = real != ID_UNCHANGED || (effective != ID_UNCHANGED && effective != ids->real);
    uint32_t saved = saves ? changed(ids->effective, effective) : ID_UNCHANGED;
    return ids_set_all(ids, is_root, (struct ids){real, effective, saved});
}

int ids_set_one(struct ids *ids, bool is_root, uint32_t id)
{
    uint32_t others = is_root ? id : ID_UNCHANGED;
    return ids_set_all(ids, is_root, (struct ids){others, id, others});
}
