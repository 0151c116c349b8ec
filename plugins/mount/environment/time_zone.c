/* Gives the sandbox the host's time zone. Many images have no zone files, so the zone's file is
 * copied in. TZ holds the zone's name where possible, since Node.js and Java look only at that. */
#include "environment.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#define ZONES "/usr/share/zoneinfo"
#define COPY "time-zone" /* in the share folder */

enum {
    FILE_LIMIT = 1 << 20
};

/* Returns the zone's name, such as Europe/Berlin, from a path below zoneinfo/, or else NULL. */
static const char *name_in(const char *path)
{
    const char *folder = strstr(path, "/zoneinfo");
    const char *slash = folder ? strchr(folder + 1, '/') : NULL;
    return slash ? slash + 1 : NULL;
}

static bool is_zone_file(const char *path)
{
    char start[5] = "";
    CH_AUTO_FD int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && read(fd, start, sizeof start - 1) > 0 && ch_equal(start, "TZif");
}

int time_zone_add(const ch_host *host, ch_plan *plan, ch_error *err)
{
    environment *state = host->state;
    const char *given = ch_getenv("TZ");
    const char *zone = given ? given + (given[0] == ':') : "/etc/localtime";
    CH_AUTO char *path = ch_path_expand(zone, "/", ch_getenv("TZDIR") ? getenv("TZDIR") : ZONES);
    CH_AUTO char *real = realpath(path, NULL);
    /* A rule such as EST5EDT4,M3.2.0,M11.1.0 needs no file. */
    if (!real || !is_zone_file(real))
        return given ? ch_add_variable(host, plan, "TZ", given, err) : 0;
    const char *name = zone[0] == '/' || strstr(zone, "..") ? name_in(real) : zone;
    bool has_image = CH_FIRST(ch_image, host, plan) != NULL;
    if (!given && (!has_image || (name && ch_equal(ch_path_name(name), "UTC"))))
        return 0;
    if (!name || has_image) {
        state->zone_source = host->keep(host, "%s", real);
        state->zone_copy = host->keep(host, "%s/" COPY, host->place(plan)->share);
    }
    if (name && has_image &&
        CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_LAUNCHER,
               .source = state->zone_copy, .target = host->keep(host, ZONES "/%s", name)) < 0)
        return -1;
    return ch_add_variable(host, plan, "TZ", name ? name : ":" CH_SANDBOX_SHARE "/" COPY, err);
}

/* The file is copied and not mounted from the host, since an engine in a virtual machine cannot see
 * the host's system folders. */
int time_zone_write(const ch_host *host, ch_error *err)
{
    const environment *state = host->state;
    if (!state->zone_source)
        return 0;
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    CH_AUTO char *share = ch_path_parent(state->zone_copy);
    if (ch_read_file(state->zone_source, FILE_LIMIT, &bytes, err) < 0)
        return -1;
    return ch_write_below(share, COPY, ch_strbuf_text(&bytes), bytes.length, 0644, false, err);
}
