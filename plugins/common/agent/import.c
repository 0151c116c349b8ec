/* Copying the user's own skills and instructions from the host into an agent's state. */
#include "common/agent/config.h"
#include "common/agent/mcp.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <fnmatch.h>
#include <limits.h>

enum {
    FILE_LIMIT = 16 << 20,
    COUNT_LIMIT = 20000,
    DEPTH_LIMIT = 32,
    /* Symlinks are followed down to this depth, since users often symlink their skills folder or
     * one skill. A deeper symlink is part of a skill's contents, which the user may not have
     * made. */
    LINK_DEPTH = 1,
    HOP_LIMIT = 8,
};

static const char *const credential_names[] = {
    ".env",        ".env.*",        "*.env",  "*.pem",  "*.key",   "*.p12",
    "id_rsa",      "id_e*",         ".netrc", ".npmrc", ".pypirc", "auth.json",
    "token*.json", "*credentials*", ".git",   ".ssh",   NULL};

struct copier {
    const ch_host *host;
    const ch_plan *plan;
    size_t seen, copied;
};

/* Counts the symlinks that resolving `path` follows and that the user's UID owns. A sandbox has the
 * same UID, so it could have made those. Returns HOP_LIMIT or more if the path cannot be
 * resolved. */
/* NOLINTNEXTLINE(misc-no-recursion): links lead to links, up to HOP_LIMIT */
static int count_own_links(const char *path, int hops)
{
    CH_AUTO_STRBUF ch_strbuf walked = {0};
    int count = 0;
    for (const char *at = path; *(at += strspn(at, "/")); at += strcspn(at, "/")) {
        CH_AUTO char *parent = realpath(walked.length ? walked.data : "/", NULL);
        ch_strbuf_printf(&walked, "/%.*s", (int)strcspn(at, "/"), at);
        char target[PATH_MAX] = "";
        struct stat status;
        if (!parent || hops > HOP_LIMIT || lstat(walked.data, &status) < 0)
            return HOP_LIMIT;
        if (readlink(walked.data, target, sizeof target - 1) < 0)
            continue;
        CH_AUTO char *next = ch_format("%s/%s", target[0] == '/' ? "" : parent, target);
        count += (status.st_uid == geteuid()) + count_own_links(next, hops + 1);
    }
    return count;
}

static const char *reason_to_skip(const char *path, const struct stat *status, int depth)
{
    /* One symlink is accepted. It may lead into a project, where a sandbox could add a second. */
    if (depth <= LINK_DEPTH && count_own_links(path, 0) > 1)
        return "it lies behind a second link";
    CH_AUTO char *real = ch_path_resolve(path);
    CH_EACH_STRING (pattern, credential_names)
        if (fnmatch(pattern, ch_path_name(path), 0) == 0 ||
            fnmatch(pattern, ch_path_name(real), 0) == 0)
            return "it may hold a credential";
    if (S_ISDIR(status->st_mode))
        return depth < DEPTH_LIMIT ? NULL : "it is too deep";
    if (!S_ISREG(status->st_mode))
        return "it is a link, or no regular file";
    return status->st_size > FILE_LIMIT ? "it is over 16 MiB" : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): folders nest, up to DEPTH_LIMIT */
static int copy(struct copier *copier, const char *path, int depth, ch_error *err)
{
    CH_AUTO char *source = ch_path_join(copier->host->paths->home, path);
    struct stat status;
    if ((depth <= LINK_DEPTH ? stat(source, &status) : lstat(source, &status)) < 0)
        return errno == ENOENT ? 0 : ch_fail_errno(err, "cannot read %s", source);
    if (++copier->seen > COUNT_LIMIT)
        return ch_fail(err, "there are more than %d files to copy; mount them instead",
                       COUNT_LIMIT);
    const char *reason = reason_to_skip(source, &status, depth);
    if (reason) {
        CH_AUTO char *shown = ch_printable(path, false);
        printf("Left out ~/%s: %s\n", shown, reason);
        return 0;
    }
    if (S_ISREG(status.st_mode)) {
        CH_AUTO_STRBUF ch_strbuf content = {0};
        copier->copied++;
        if (ch_read_file(source, FILE_LIMIT, &content, err) < 0)
            return -1;
        return agent_write_state(copier->host, copier->plan, path, &content,
                                 0600 | (status.st_mode & S_IXUSR), err);
    }
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (ch_list_folder(source, &names, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *inner = ch_path_join(path, name);
        if (copy(copier, inner, depth + 1, err) < 0)
            return -1;
    }
    return 0;
}

/* Creates the state's folders. The core does that only when it starts a sandbox. */
static int make_state(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    CH_EACH (ch_mount, mount, host, plan)
        if (ch_equal(mount->entry.role, CH_ROLE_STATE) &&
            ch_make_folders(mount->source, 0700, err) < 0)
            return -1;
    return 0;
}

int agent_import(const ch_host *host, const ch_agent *agent, ch_error *err)
{
    const agent_profile *profile = agent_find(host, agent->name);
    ch_plan *plan;
    if (host->build_plan(host, &plan, err) < 0 || make_state(host, plan, err) < 0)
        return -1;
    if (!host->find(plan, ch_mount_kind, CH_ROLE_STATE))
        return ch_fail(err,
                       "%s keeps no state here, so there is nowhere to import to; see the "
                       "setting agent.state",
                       agent->name);
    struct copier copier = {.host = host, .plan = plan};
    CH_EACH_STRING (path, ch_strvec_list(&profile->import)) {
        size_t before = copier.copied;
        if (copy(&copier, path, 0, err) < 0)
            return -1;
        size_t files = copier.copied - before;
        if (files)
            printf("Copied ~/%s (%zu file%s)\n", path, files, files == 1 ? "" : "s");
    }
    int settings = profile->settings_file ? settings_import(host, plan, profile, err) : 0;
    if (settings < 0)
        return -1;
    int servers = profile->mcp_file ? mcp_import(host, plan, profile, err) : 0;
    if (!servers && !settings && !copier.copied)
        printf("The host has no skills, instructions or MCP servers for %s\n", agent->name);
    return servers < 0 ? -1 : 0;
}
