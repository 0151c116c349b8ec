/* The state and the parts of the git plugin. docs/git.md describes what it does for the user. */
#ifndef CH_MOUNT_GIT_H
#define CH_MOUNT_GIT_H

#include "common/git/programs.h"
#include "common/tree/mounts.h"
#include "common/tree/watch.h"
#include "util/spawn.h"

/* What git_state.watch reports. */
enum {
    WATCH_PATHS,
    WATCH_CONFIG,
    WATCH_COUNT,
};

typedef struct git_state {
    git_repository repository; /* the current folder's, if it is in one */
    /* read by us at first; from `adjust` on, as the host's git lists it */
    git_config config;
    /* `git config --list`, which runs between `contribute` and `adjust` */
    ch_job listing;
    ch_strvec common_dirs;      /* of the protected repositories */
    ch_strvec config_copies;    /* see config-copy.c */
    ch_strbuf required_filters; /* settings for the filters of the protected repositories */
    bool protected_config;      /* some repository's config is protected */
    /* the files that replace_with_text() adds; item N becomes git/N in the share folder */
    ch_strvec replacement_texts;
    struct placeholder *placeholders;
    size_t placeholder_count;
    ch_strvec watched_paths; /* see watched-paths.c */
    tree_watch watch;
    unsigned repairs; /* how often watched paths were restored during this run */
    pid_t ssh_gate, sign_gate;
    ch_strvec signer;       /* the arguments of git-sign-gate */
    const char *public_key; /* the SSH signing key, if user.signingKey is the key and not a path */
    bool launched;          /* `start` succeeded, so the sandbox may have changed something */
} git_state;

/* protect.c: protects everything that can make the host's git run a program, in every writable
 * mount. */
int protect_plan(const ch_host *host, ch_plan *plan, ch_error *err);

/* A file in these folders of a git dir defines a remote, for any name that the config lacks. */
#define GIT_REMOTE_FOLDERS CH_LIST("remotes", "branches")

/* read-only.c: what to do about a path that does not exist. */
typedef enum if_missing {
    MISSING_IGNORE,
    MISSING_KEEP_OUT, /* watch it, and rename whatever appears there */
    MISSING_FILL,     /* create it; only for "hooks" and the names in git_placeholder_text() */
} if_missing;

/* Whether some mount lets the sandbox change the resolved path. */
bool sandbox_can_change(const ch_host *host, const ch_plan *plan, const char *path);
/* Resolves the path, and watches each symlink on the way that the sandbox could replace. */
char *resolve_and_watch(const ch_host *host, const ch_plan *plan, const char *path);
/* Makes the path read-only wherever it is writable. */
int protect_path(const ch_host *host, ch_plan *plan, const char *path, if_missing missing,
                 ch_error *err);
/* The same for a path as git's settings write it: absolute, below "~", or relative to `base`. */
int protect_named(const ch_host *host, ch_plan *plan, const char *base, const char *name,
                  if_missing missing, ch_error *err);
/* Where the sandbox sees a resolved path, for the caller to free, or NULL. */
char *path_in_sandbox(const ch_host *host, const ch_plan *plan, const char *path);
/* Shows the sandbox a read-only file with this text at `target`, in place of `path`. */
int replace_with_text(const ch_host *host, ch_plan *plan, const char *path, const char *target,
                      const char *text, ch_error *err);

/* Protects a git dir's folder of hooks, and the files that symlinks in it lead to. */
int protect_hooks(const ch_host *host, ch_plan *plan, const char *folder, ch_error *err);
/* Protects the config's files, and the scripts that it names. `base` is where git runs them. */
int protect_config(const ch_host *host, ch_plan *plan, const git_config *config, const char *base,
                   ch_error *err);

/* placeholder.c: makes the missing files that read-only mounts need, and removes them when no run
 * needs them. */
int placeholders_fill(const ch_host *host, ch_plan *plan, ch_error *err);
void placeholders_release(const ch_host *host);

/* watched-paths.c: makes sure that `root`/`relative` stays a symlink to `link`, or stays missing if
 * `link` is NULL. */
void watched_paths_add(const ch_host *host, const char *root, const char *relative,
                       const char *link);
int watched_paths_start(const ch_host *host, const ch_plan *plan, ch_error *err);
/* Undoes what has changed since the last call. */
int watched_paths_check(const ch_host *host, ch_error *err);
int watched_paths_stop(const ch_host *host, ch_error *err);
int watched_paths_recover(const ch_host *host, const ch_place *dead, ch_error *err);

/* inside.c: the settings of the sandbox's git. */
int inside_contribute(const ch_host *host, ch_plan *plan, ch_error *err);
int inside_adjust(const ch_host *host, ch_plan *plan, ch_error *err);
int inside_write(const ch_host *host, const ch_plan *plan, ch_error *err);
/* The committer's e-mail address, or NULL. */
const char *inside_address(const ch_host *host);
/* Copies an installed file to `target` in the share folder, as a program. */
int inside_install(const ch_host *host, const ch_plan *plan, const char *folder, const char *name,
                   const char *target, ch_error *err);

/* config-copy.c: the sandbox's own copy of each protected config. */
int config_copies_prepare(const ch_host *host, ch_plan *plan, ch_error *err);
int config_copies_start(const ch_host *host, const ch_plan *plan, ch_error *err);
void config_copies_refresh(const ch_host *host);
void config_copies_take_back(const ch_host *host, const ch_place *place);

/* work-tree.c: the first gives the sandbox a writable copy of husky's "_" folder. The second puts
 * wrapper.sh on the PATH as `git`, so that git can write its config. */
int work_tree_prepare(const ch_host *host, ch_plan *plan, ch_error *err);
int work_tree_install_wrapper(const ch_host *host, const ch_plan *plan, ch_error *err);
/* Makes the worktrees that the sandbox added usable on the host. */
void work_tree_adopt_new(const ch_host *host, const ch_plan *plan);

/* missing.c: warns of programs and files that the repository needs and the sandbox lacks. */
void missing_report(const ch_host *host, const ch_plan *plan);

/* gate.c: runs a program of libexec with the gate's listening socket as its standard input. */
int gate_start(const ch_host *host, ch_sandbox *sandbox, const ch_gate *gate, const char *program,
               const char *const *arguments, pid_t *pid, ch_error *err);
void gate_stop(pid_t *pid);

/* signing.c: --sign-commits. */
int signing_adjust(const ch_host *host, ch_plan *plan, ch_error *err);
int signing_prepare(const ch_host *host, const ch_plan *plan, ch_strbuf *settings, ch_error *err);
int signing_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err);

/* ssh.c and ssh-hosts.c: --ssh-agent. */
int ssh_contribute(const ch_host *host, ch_plan *plan, ch_error *err);
int ssh_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err);
int ssh_write_hosts(const ch_host *host, const ch_plan *plan, ch_error *err);

#endif
