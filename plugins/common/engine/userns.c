/* Finds the sysctl that forbids user namespaces, to tell the user what to change. */
#include "userns.h"

#include "util/file.h"
#include "util/text.h"

enum {
    VALUE_LIMIT = 4096
};

static const struct {
    const char *setting;
    const char *blocking_value;
    const char *fix;
} switches[] = {
    {"user/max_user_namespaces", "0",
     "run `sudo sysctl user.max_user_namespaces=16384`, or use Docker"},
    {"kernel/unprivileged_userns_clone", "0",
     "run `sudo sysctl kernel.unprivileged_userns_clone=1`, or use Docker"},
    {"kernel/apparmor_restrict_unprivileged_userns", "1",
     "give the program an AppArmor profile with the rule `userns,`, which this system asks for "
     "(docs/runtimes.md has one), or use Docker. `sudo sysctl "
     "kernel.apparmor_restrict_unprivileged_userns=0` lifts the rule for every program"},
};

const char *userns_fix(const char *root)
{
    for (size_t i = 0; i < CH_COUNT(switches); i++) {
        ch_error ignored;
        CH_AUTO char *path = ch_format("%s/proc/sys/%s", root, switches[i].setting);
        CH_AUTO_STRBUF ch_strbuf value = {0};
        if (ch_read_file(path, VALUE_LIMIT, &value, &ignored) > 0 && value.length &&
            ch_equal(ch_trim(value.data), switches[i].blocking_value))
            return switches[i].fix;
    }
    return "use Docker, or allow user namespaces here: a container around this program usually "
           "forbids them";
}
