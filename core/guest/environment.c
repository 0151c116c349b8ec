/* Builds the command's environment, starting from the variables that the image sets. */
#include "guest.h"

#include "util/file.h"
#include "util/text.h"

#include <sys/resource.h>

static const char usual_path[] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
static const char usual_terminfo[] =
    "/etc/terminfo:/lib/terminfo:/usr/share/terminfo:/usr/lib/terminfo:/usr/local/share/terminfo";

static char *joined(const char *old, const char *value, ch_join join)
{
    if (old && join == CH_JOIN_PREPEND_PATH)
        return ch_format("%s:%s", value, old);
    if (old && join == CH_JOIN_APPEND_WORDS)
        return ch_format("%s %s", old, value);
    return ch_copy(value);
}

void guest_set_variable(const char *assignment, ch_join join)
{
    size_t length = strcspn(assignment, "=");
    CH_AUTO char *name = ch_copy_n(assignment, length);
    if (!assignment[length]) {
        (void)unsetenv(name);
        return;
    }
    const char *old = ch_getenv(name);
    if (!old && ch_equal(name, "PATH"))
        old = usual_path;
    CH_AUTO char *value = joined(old, assignment + length + 1, join);
    (void)setenv(name, value, join != CH_JOIN_IF_UNSET);
}

static bool has_terminfo(const char *term)
{
    CH_AUTO_STRVEC ch_strvec folders = {0};
    ch_strvec_split(&folders, getenv("TERMINFO"), ":");
    ch_strvec_split(&folders, getenv("TERMINFO_DIRS"), ":");
    ch_strvec_split(&folders, usual_terminfo, ":");
    ch_strvec_push(&folders, CH_SANDBOX_HOME "/.terminfo");
    CH_EACH_STRING (folder, ch_strvec_list(&folders)) {
        CH_AUTO char *path = ch_format("%s/%c/%s", folder, term[0], term);
        if (access(path, R_OK) == 0)
            return true;
    }
    return false;
}

/* Newer terminals set TERM to names such as xterm-kitty, for which most images have no terminfo. */
void guest_fall_back_to_known_term(void)
{
    const char *term = ch_getenv("TERM");
    if (!term || ch_equal(term, "dumb") || has_terminfo(term))
        return;
    bool plain_only = !has_terminfo("xterm-256color") && has_terminfo("xterm");
    (void)setenv("TERM", plain_only ? "xterm" : "xterm-256color", 1);
}

static void apply_limit(const char *variable, int resource)
{
    struct rlimit limit;
    uint64_t wanted;
    if (ch_getenv(variable) && ch_parse_number(getenv(variable), UINT64_MAX, &wanted) &&
        getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
        (void)setrlimit(resource, &limit);
    }
    (void)unsetenv(variable);
}

void guest_apply_umask_and_limits(void)
{
    const char *mask = ch_getenv("COPILOT_HERE_UMASK");
    if (mask)
        umask((mode_t)strtoul(mask, NULL, 8) & 0777);
    (void)unsetenv("COPILOT_HERE_UMASK");
    apply_limit("COPILOT_HERE_ULIMIT_FILES", RLIMIT_NOFILE);
    apply_limit("COPILOT_HERE_ULIMIT_STACK", RLIMIT_STACK);
    apply_limit("COPILOT_HERE_ULIMIT_CORE", RLIMIT_CORE);
    apply_limit("COPILOT_HERE_ULIMIT_SIZE", RLIMIT_FSIZE);
    const char *path = ch_getenv("PATH");
    if (path)
        (void)setenv("COPILOT_HERE_PATH", path, 1);
}
