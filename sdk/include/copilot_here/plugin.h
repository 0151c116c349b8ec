/*
 * The copilot_here plugin ABI.
 *
 * A plugin is a shared object that exports ch_plugin_entry(), which returns its constant
 * descriptor (see CH_PLUGIN). It imports nothing from the executable and reaches it only through
 * the ch_host that every operation is given. It never exits, and keeps its state in host->state.
 *
 * Terms:
 * - The host is copilot_here as a plugin sees it, and also the user's machine.
 * - A plan lists all that one sandbox gets, as entries: mounts, variables, network rules and so on.
 *   It is frozen, which makes it final, just before the sandbox starts.
 * - A side plan describes a small extra sandbox that a plugin runs for its own work.
 * - The guest is the small static program that starts first in every sandbox and runs the commands.
 * - The monitor is the process that stays with a sandbox; a client is one that the user started.
 * - A gate is a port or socket in the sandbox that the host serves, or the reverse.
 * - A policer is a plugin that restricts the network, serves gates, or refuses a plan.
 * - A cover is a read-only or empty mount over a part of another mount.
 * - A grant is a project's setting that widens the sandbox, and so needs the user's approval.
 *   A protection is one that restricts it, so that removing it needs approval.
 *
 * Throughout:
 * - A function that returns int gives 0, or -1 after it has filled the ch_error.
 * - The host copies what it is given. What it returns is its own, and lasts until the program ends.
 * - A list of strings ends with NULL, and a NULL list is empty. A table ends with {0}.
 * - A struct that starts with `size` only ever grows at its end, and a field that is left out is 0.
 *   The host reads only the fields of the ABI version that the plugin was built for, whatever
 *   `size` says, so it is safe to start from a copy of one of the host's structs.
 * - What is marked "Since 1.1" was added in that version.
 * - Everything runs on one thread. Descriptors that the host hands out are close-on-exec.
 */
#ifndef COPILOT_HERE_PLUGIN_H
#define COPILOT_HERE_PLUGIN_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A host loads plugins of its own major version whose minor version is not above its own. */
#define CH_ABI_MAJOR 1
#define CH_ABI_MINOR 1

#define CH_PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))

/* Paths that are the same in every sandbox. */
#define CH_SANDBOX_HOME "/home/appuser"
#define CH_SANDBOX_SHARE "/run/copilot_here" /* ch_place.share, read-only */
#define CH_SANDBOX_GUEST "/run/copilot_here/guest"
/* Since 1.1: the host name that a runtime should give a sandbox, and let resolve to its
 * loopback. */
#define CH_SANDBOX_HOSTNAME "copilot-here"

typedef struct ch_host ch_host;
typedef struct ch_plan ch_plan;
typedef struct ch_sandbox ch_sandbox;

/* ---- Errors ---------------------------------------------------------------------------------- */

/* A message for the user: what failed, why, and what to do next. It has no final newline. */
typedef struct ch_error {
    char message[4096];
} ch_error;

/* Fills the error and gives -1, so that `return ch_fail(err, ...)` is one statement. */
#define ch_fail(err, ...) ((void)snprintf((err)->message, sizeof(err)->message, __VA_ARGS__), -1)

/* ---- Settings -------------------------------------------------------------------------------- */

/* Where a value came from. A higher layer wins. */
typedef enum ch_layer {
    CH_LAYER_DEFAULT,
    CH_LAYER_SYSTEM,
    CH_LAYER_GLOBAL,
    CH_LAYER_PARENT, /* .copilot_here/ of a folder above the current one: protections only */
    CH_LAYER_LOCAL,  /* .copilot_here/ of the current folder */
    CH_LAYER_FLAG,
    CH_LAYER_POLICY,
} ch_layer;

typedef enum ch_type {
    CH_TEXT,
    CH_BOOLEAN,  /* true/false, yes/no, on/off, 1/0 */
    CH_NUMBER,   /* a whole number from 0 */
    CH_SIZE,     /* bytes, with an optional k, m, g or t */
    CH_DECIMAL,  /* such as 1.5; ch_value.number holds thousandths */
    CH_CHOICE,   /* one of `choices`; ch_value.number holds its index */
    CH_DURATION, /* Since 1.1: seconds, with an optional s, m, h or d */
} ch_type;

enum {
    CH_SETTING_LIST = 1 << 0,      /* may repeat; the values of all layers apply */
    CH_SETTING_NOT_LOCAL = 1 << 1, /* refused in a project's files */
    CH_SETTING_ONLY_FLAG = 1 << 2, /* only an option can set it, never a file */
    /* A value that is not a grant is a protection, and also applies in subfolders. */
    CH_SETTING_PROTECTS = 1 << 3,
    CH_SETTING_GRANT_IF_ON = 1 << 4,  /* a boolean that is a grant only when true */
    CH_SETTING_GRANT_IF_OFF = 1 << 5, /* a boolean that is a grant only when false */
    /* Since 1.1: it applies to one command, and does not shape the sandbox. A named sandbox does
     * not remember its flag, and a command that joins a running sandbox may give any value. */
    CH_SETTING_PER_COMMAND = 1 << 6,
    /* Since 1.1: it matters only while a sandbox starts. A named sandbox remembers its flag, and a
     * joining command may give any value. */
    CH_SETTING_AT_START = 1 << 7,
    /* Since 1.1: it only adds gates, which `add_gate` can open in a running sandbox. */
    CH_SETTING_LIVE = 1 << 8,
    /* Since 1.1: a named sandbox keeps the value that it was made with, even the default or one
     * from the user's files, until a flag gives another. A project's value is read at each
     * start. */
    CH_SETTING_FIXED = 1 << 9,
};

/* A setting in config.ini, or in a one-value file of its own. Keys are read in any letter case.
 * Plugins share a setting, or an option for it, by declaring it with the same name and help. */
typedef struct ch_setting {
    uint32_t size;
    uint32_t flags;
    const char *name; /* "section.key"; "secret *.host" covers every [secret NAME] section */
    ch_type type;
    const char *fallback; /* the default, or NULL */
    const char *const *choices;
    const char *help;
    const char *file;  /* such as "model.conf", in place of config.ini */
    const char *unset; /* a value that defers to the next layer, such as "auto" */
    /* The words that describe a project's value in the approval prompt, such as "use the image".
     * The value is appended, unless it is a boolean. NULL if the setting cannot widen the
     * sandbox. */
    const char *grant;
    bool (*harmless)(const ch_host *host, const char *value); /* exempts a value from `grant` */
    int (*check)(const ch_host *host, const char *value, ch_error *err);
} ch_setting;

typedef struct ch_value {
    const char *name; /* in lower case, but for the NAME of a [section NAME] */
    const char *text; /* booleans and choices in their declared spelling */
    uint64_t number;  /* 0 or 1 for a boolean */
    ch_layer layer;
    const char *origin; /* the flag, or the file and line */
    const char *base;   /* the folder where relative paths start */
} ch_value;

/* One layer's copy of a settings file, read once, so that what was approved is what is parsed. */
typedef struct ch_source {
    const char *text; /* without a BOM or NUL, with LF line ends */
    const char *path;
    ch_layer layer;
    const char *base; /* the folder where relative paths start */
} ch_source;

/* What a line of a project's settings does to the sandbox. */
typedef enum ch_effect {
    CH_EFFECT_GRANT,      /* widens it: needs approval of the file's bytes */
    CH_EFFECT_PROTECTION, /* narrows it: only removing it later needs approval */
    /* An exception to one of this file's protections. It needs approval only if it is added after
     * the file's protections were first recorded. */
    CH_EFFECT_EXCEPTION,
} ch_effect;

typedef struct ch_effects ch_effects;

enum {
    CH_FILE_INHERITED = 1 << 0, /* also read from the folders above, as CH_LAYER_PARENT */
};

/* A settings file in a format of the plugin's own. */
typedef struct ch_file {
    uint32_t size;
    uint32_t flags;
    const char *name; /* such as "network.json" */
    /* Checks the text, and gives host->effect() each thing that it does. Called for a project's
     * copies before any plugin contributes, and for any copy that is about to be saved. It may
     * read the global layer. The same facts must give the same sentences. */
    int (*describe)(const ch_host *host, const ch_source *source, ch_effects *effects,
                    ch_error *err);
} ch_file;

/* Gives the new text of a file, from malloc, or NULL to remove it. `old->text` is NULL if
 * absent. */
typedef int ch_editor(const ch_host *host, const ch_source *old, void *data, char **text,
                      ch_error *err);

/* One "key = value" of an INI file; `section` is as written, `key` in lower case. */
typedef int ch_ini_handler(void *data, const char *section, const char *key, const char *value,
                           int line, ch_error *err);

/* ---- Options --------------------------------------------------------------------------------- */

typedef enum ch_action {
    CH_ACTION_VALUE, /* gives `setting` a value for this run */
    CH_ACTION_RUN,   /* calls `run` and exits */
    CH_ACTION_SHOW,  /* shows `setting` in every layer and exits */
    CH_ACTION_SAVE,  /* saves the value as `setting` in `layer` and exits */
    CH_ACTION_CLEAR, /* removes `setting` from `layer` and exits */
} ch_action;

enum {
    CH_OPTION_ONLY_ATTACHED = 1 << 0, /* the argument is optional, and only as --name=VALUE */
    /* The argument is optional. It is the next word, unless that is a flag. */
    CH_OPTION_OPTIONAL = 1 << 1,
    CH_OPTION_HIDDEN = 1 << 2,   /* stays out of the help and completions */
    CH_OPTION_PATH = 1 << 3,     /* the argument completes as a file name */
    CH_OPTION_TOLERANT = 1 << 4, /* runs even if a plugin or a setting is broken */
    CH_OPTION_REST = 1 << 5,     /* takes all the words after it; for --exec alone */
    /* Since 1.1: it filters or closes the network, so the host's messages may advise it. */
    CH_OPTION_LIMITS_NETWORK = 1 << 6,
};

/* Since 1.1: how an option appears in the overview that --help prints. --help=TOPIC always lists
 * all the options of a group. */
typedef enum ch_prominence {
    CH_HELP_IF_ROOM,  /* named beside its group, if that line has room */
    CH_HELP_NAMED,    /* always named there */
    CH_HELP_EVERYDAY, /* explained on a line of its own */
} ch_prominence;

typedef struct ch_option {
    uint32_t size;
    uint32_t flags;
    const char *name;           /* "--mount"; the PowerShell spelling -Mount follows by itself */
    const char *const *aliases; /* "-i", "--skip-pull" */
    const char *argument;       /* its name in the help, or NULL if it takes none */
    const char *group;          /* the heading in the help */
    const char *help;
    ch_action action;
    const char *setting;
    const char *value; /* the value if no argument is given; NULL means "true" */
    ch_layer layer;
    /* A command. It writes its result to stdout. `argument` is NULL if none was given. It may
     * return a positive exit code. */
    int (*run)(const ch_host *host, const struct ch_option *option, const char *argument,
               ch_error *err);
    const char *only_with; /* without this other flag, the option is passed to the agent */
    /* Since 1.1, and optional: the words that the shells offer for its argument. */
    const char *const *(*completions)(const ch_host *host);
    ch_prominence prominence; /* since 1.1 */
} ch_option;

/* clang-format off */
#define CH_SETTING(...) {.size = sizeof(ch_setting), __VA_ARGS__}
#define CH_FILE(...) {.size = sizeof(ch_file), __VA_ARGS__}
#define CH_OPTION(...) {.size = sizeof(ch_option), __VA_ARGS__}
#define CH_AGENT(...) {.size = sizeof(ch_agent), __VA_ARGS__}
#define CH_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
/* clang-format on */

/* ---- Agents ---------------------------------------------------------------------------------- */

/* An agent that the user can choose, given to host->declare_agent(). */
typedef struct ch_agent {
    uint32_t size;
    const char *name;
    const char *const *aliases;
    const char *help;
    const char *const *invocations; /* after --exec, these imply it: "copilot", "gh copilot" */
    /* Words that are not a prompt. Such a word and all that follows it go to the agent. */
    const char *const *subcommands;
    /* Its own flags, so that a flag's value is not taken for a prompt or for a flag of ours. */
    const char *const *plain_flags;    /* take no value; listed for their PowerShell spellings */
    const char *const *value_flags;    /* take one value */
    const char *const *optional_flags; /* take the next word, unless it is a flag */
    const char *const *variadic_flags; /* take all the words up to the next flag */
    /* What makes it act without asking, which an administrator's policy may forbid. An entry is a
     * flag, or "--flag=value" if only that value does it. */
    const char *const *yolo_flags;
    const char *const *yolo_variables;
    const char *plugin; /* the name of the one that declared it; the host fills this in */
} ch_agent;

/* What the user asked for on the command line. */
typedef struct ch_request {
    const ch_agent *agent;        /* NULL for an --exec that names none */
    const char *prompt;           /* NULL for an interactive run */
    const char *model;            /* NULL for the agent's own choice */
    const char *session;          /* the ID after --resume, if any */
    const char *const *arguments; /* for the agent, untouched */
    bool resume;
    bool resume_last; /* --continue */
    bool yolo;        /* the agent is to act without asking for permission */
    bool agent_help;  /* --help2 */
    bool exec;        /* the host sets the command; an agent gives only its files and credentials */
    bool dry_run;     /* nothing past `adjust` will be called */
    bool attended;    /* somebody can answer a question */
    bool terminal;    /* the sandbox gets a terminal */
    /* Since 1.1. */
    const char *sandbox; /* the name after --in, or NULL for a plain run */
    bool detach;         /* the command goes on with no client */
    /* An --exec is starting a named sandbox, and the agent is set up only so that it can join
     * later. Fail rather than download anything: the sandbox then starts without it. */
    bool agent_optional;
} ch_request;

/* ---- The plan -------------------------------------------------------------------------------- */

/* Each kind is named after its struct, for CH_ENTRY and CH_EACH. */
typedef enum ch_entry_kind {
    ch_command_kind,
    ch_workdir_kind,
    ch_image_kind,
    ch_network_kind,
    ch_engine_network_kind,
    ch_mount_kind,
    ch_hide_kind,
    ch_variable_kind,
    ch_secret_kind,
    ch_rule_kind,
    ch_gate_kind,
    ch_limit_kind,
    ch_engine_flag_kind,
    ch_note_kind,
    ch_info_kind,
    ch_symlink_kind, /* Since 1.1 */
} ch_entry_kind;

enum {
    CH_ENTRY_PENDING = 1 << 0, /* a placeholder that `prepare` must replace or remove */
    CH_ENTRY_CLAIMED = 1 << 1, /* set by host->claim() */
};

/* The start of every entry. */
typedef struct ch_entry {
    uint32_t size;
    ch_entry_kind kind;
    uint32_t flags;
    ch_layer layer;
    const char *origin; /* a flag or file; NULL stands for the plugin that adds it */
    const char *role;   /* what it is for, so that another plugin can find and replace it */
} ch_entry;

#define CH_ROLE_WORKSPACE "workspace" /* the current folder */
#define CH_ROLE_EXTRA "extra"         /* a mount that the user asked for */
#define CH_ROLE_HOME "home"           /* the sandbox's fresh home */
#define CH_ROLE_AGENT "agent"         /* the agent's program */
#define CH_ROLE_STATE "state"         /* the agent's lasting state */
#define CH_ROLE_SYSTEM "system"       /* the host's system folders, where there is no image */
#define CH_ROLE_LAUNCHER "launcher"   /* the guest and its files */
#define CH_ROLE_COVER "cover"         /* narrows a part of another mount */
#define CH_ROLE_DERIVED "derived"   /* an image built, in `prepare`, on the one that was checked */
#define CH_ROLE_PROXY "proxy"       /* the outbound gate, and the variables that point to it */
#define CH_ROLE_TRUST "trust"       /* a variable that names the CA file of that gate's proxy */
#define CH_ROLE_EXPECTED "expected" /* a denying rule that only silences a known block */
/* Since 1.1: an allowing rule that the agent cannot work without, so a user's rule for the same
 * host does not replace it. */
#define CH_ROLE_ESSENTIAL "essential"
#define CH_ROLE_PIN "pin" /* keeps a folder above a cover from being renamed */

/* Since 1.1: shows another mount of the plan, which has the same source, at a second path. The host
 * adds these when it freezes the plan, in place of a ch_symlink that cannot be made. */
#define CH_ROLE_MIRROR "mirror"

/*
 * Fills in the start of an entry:
 *
 *     ch_mount mount = {CH_ENTRY(ch_mount), .source = ...};
 *     host->add(host, plan, &mount.entry, err);
 */
#define CH_ENTRY(type) .entry.size = sizeof(type), .entry.kind = type##_kind

/* The first entry of a kind, or NULL. */
#define CH_FIRST(type, host, plan) ((const type *)(host)->next((plan), type##_kind, NULL))

/* Visits each entry of a kind. Entries may be added and removed meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CH_EACH(type, item, host, plan)                                                            \
    for (const type *item = CH_FIRST(type, host, plan); item;                                      \
         item = (const type *)(host)->next((plan), type##_kind, &item->entry))
/* NOLINTEND(bugprone-macro-parentheses) */

/*
 * A plan has at most one command, workdir, image and engine network, one variable, secret or info
 * of a name, and one mount on a target. Of two, the higher layer wins, and within a layer the later
 * one; but of two mounts in one layer, the one with less access wins.
 */

/* The program is looked up on the sandbox's PATH, and an empty `argv` starts a shell. The user's
 * run needs a command. In a sandbox from host->launch() that has none, the guest just waits. */
typedef struct ch_command {
    ch_entry entry;
    const char *const *argv;
} ch_command;

typedef struct ch_workdir {
    ch_entry entry;
    const char *path; /* in the sandbox */
} ch_workdir;

typedef struct ch_image {
    ch_entry entry;
    const char *reference;
    const char *tag;
    bool required; /* asked for by name, so a runtime without images will not do */
    /* Since 1.1: a folder that is laid over the image, as the upper layer of an overlay. The user
     * may then change every file of the image, and the changes go there. */
    const char *changes;
    bool no_pull; /* Since 1.1: it must not be pulled, even if the engine does not have it */
    bool sudo; /* Since 1.1: the sandbox may change the image's files; a policy can forbid that */
    /* Since 1.1: after `adjust`, the host puts these words before the run's command. */
    const char *const *entry_point;
} ch_image;

/* The narrowest one wins. For a runtime, every mode but OPEN means no network but loopback. */
typedef enum ch_network_mode {
    CH_NETWORK_OPEN,
    CH_NETWORK_MONITORED, /* through a policer, which lets public hosts pass */
    CH_NETWORK_FILTERED,  /* through a policer, which enforces the plan's rules */
    CH_NETWORK_NONE,
} ch_network_mode;

typedef struct ch_network {
    ch_entry entry;
    ch_network_mode mode;
} ch_network;

/* A network of the container engine. The sandbox joins it if its own network is open. Otherwise it
 * is the network that a policer may connect through. */
typedef struct ch_engine_network {
    ch_entry entry;
    const char *name;
} ch_engine_network;

typedef enum ch_access {
    CH_ACCESS_READ_ONLY, /* recursively, except for deeper mounts of the plan */
    CH_ACCESS_READ_WRITE,
    CH_ACCESS_HIDDEN,
} ch_access;

/*
 * Since 1.1: how the files of a mount are guarded. A mount has full protection unless it opts out.
 * The roles HOME, AGENT, STATE, SYSTEM, LAUNCHER, COVER and PIN never bring the user's own files,
 * so the host gives them CH_PROTECTION_NONE. A 1.0 plugin's mount with `stands_for` is a copy.
 */
typedef enum ch_protection {
    /* The user's own files. Patterns such as ** are searched for in it, git's config and hooks are
     * read-only, and what changed there is reported. */
    CH_PROTECTION_FULL,
    /* A private copy of the user's files, which no program of the host uses as it is. Paths are
     * hidden in it, and nothing else is guarded. */
    CH_PROTECTION_COPY,
    /* Programs, caches and the like. Only a rule that names a path in it hides anything there. */
    CH_PROTECTION_NONE,
} ch_protection;

/*
 * Since 1.1: how a mount's files reach a sandbox whose runtime cannot bind them (see
 * host->copies_files). There the host changes CH_TRAVEL_BOUND when it freezes the plan: a
 * read-write mount is copied in and back, and any other is copied in. A runtime that can bind the
 * host's files always binds them.
 */
typedef enum ch_travel {
    CH_TRAVEL_BOUND,
    CH_TRAVEL_COPY_IN,          /* what the sandbox writes there never reaches the host */
    CH_TRAVEL_COPY_IN_AND_BACK, /* the source is brought up to date before `stop` is called */
} ch_travel;

/*
 * The host resolves each source when it freezes the plan, sorts parents first, makes the mount
 * points that lie in other mounts, or refuses where that one is read-only, and binds each folder
 * between a read-write mount and a mount inside it onto itself, so that it cannot be renamed. It
 * also turns a hidden mount's source, which is the file or folder to hide, into an empty file or
 * folder. So a runtime binds each source on its target, in order, and writable only if the access
 * is CH_ACCESS_READ_WRITE.
 */
typedef struct ch_mount {
    ch_entry entry;
    const char *source; /* absolute, on the host */
    const char *target; /* absolute, in the sandbox */
    ch_access access;
    const char *stands_for;   /* the host path that the source stands in for, if it is a copy */
    ch_protection protection; /* Since 1.1 */
    ch_travel travel;         /* Since 1.1 */
    /* Since 1.1. Set by the host in a frozen plan whose files are copied: where the source's copy
     * is, relative to the volume. The runtime mounts that in place of the source. */
    const char *in_volume;
} ch_mount;

/* Asks that paths be hidden in every mount. A plugin must claim it, and add the hidden mounts. */
typedef struct ch_hide {
    ch_entry entry;
    const char *pattern; /* a path or glob, as the user wrote it */
    const char *base;    /* where a relative pattern starts */
} ch_hide;

typedef enum ch_join {
    CH_JOIN_REPLACE,
    CH_JOIN_IF_UNSET,     /* applies only if the image does not set the variable */
    CH_JOIN_PREPEND_PATH, /* goes before the value so far, with ':'; several may share a name */
    CH_JOIN_APPEND_WORDS, /* goes after the value so far, with ' '; several may share a name */
} ch_join;

/* The guest sets these; a runtime never passes them on. */
typedef struct ch_variable {
    ch_entry entry;
    const char *name;
    const char *value; /* NULL unsets it */
    ch_join join;
    bool sensitive; /* the value is never shown */
} ch_variable;

/*
 * A credential. A policer that claims it keeps it outside and adds a variable with a placeholder.
 * Unclaimed, it becomes a variable as it is.
 */
typedef struct ch_secret {
    ch_entry entry;
    const char *name; /* of the variable */
    const char *value;
    const char *const *hosts;     /* where it may be sent; "*.example.com" is allowed */
    const char *header;           /* such as "Authorization", whose scheme is kept */
    const char *const *git_hosts; /* where it may be sent as the password of Basic */
} ch_secret;

/*
 * Requests that the sandbox needs, or must not make. An agent adds its defaults, in the default
 * layer. The policer leaves the rules in force here, where the administrator's policy checks them.
 */
typedef struct ch_rule {
    ch_entry entry;
    const char *host;
    const char *const *paths;
    const char *const *methods; /* none means any */
    const char *const *ports;   /* none means 443, and 80 if insecure */
    bool insecure;              /* plain HTTP is allowed too */
    bool tunnel;                /* raw TCP, which is not inspected */
    bool deny;
} ch_rule;

typedef enum ch_gate_use {
    CH_GATE_SERVICE,   /* served by the plugin that adds it */
    CH_GATE_HOST_PORT, /* leads to `host_port` on the host's loopback */
    CH_GATE_PUBLISH,   /* `host_port` on the host's loopback leads to `port` */
    CH_GATE_ENGINE,    /* a service that gives the use of a container engine */
} ch_gate_use;

/*
 * Since 1.1. An outbound gate leads to an HTTP proxy. Once it is open, the guest answers DNS at
 * CH_SANDBOX_RESOLVER with made-up addresses, and sends connections to those through the gate with
 * CONNECT. This enum says whose connections those are. In a side plan, add such a gate as claimed:
 * host->launch() has the plugin that runs the proxy serve it, through `add_gate`.
 */
typedef enum ch_outbound {
    CH_OUTBOUND_NONE,
    CH_OUTBOUND_COMMANDS, /* the sandbox's own */
    CH_OUTBOUND_LOOPBACK, /* containers that share the sandbox's network namespace */
    CH_OUTBOUND_NETWORK,  /* containers on its engine network, that have it as their DNS server */
} ch_outbound;

#define CH_SANDBOX_RESOLVER "127.0.0.53"

/* A port or socket that connects the sandbox with the host. A plugin must claim it, and serve it
 * from `attach`. */
typedef struct ch_gate {
    ch_entry entry;
    ch_gate_use use;
    uint32_t port;    /* on the sandbox's loopback, */
    const char *path; /* or a Unix socket there, below /run: a runtime then makes /run writable */
    uint32_t host_port;
    /* Since 1.1. */
    ch_outbound outbound;
    const char *const *destinations; /* each HOST:PORT that the proxy has a rule for */
} ch_gate;

typedef enum ch_resource {
    CH_RESOURCE_MEMORY,    /* bytes */
    CH_RESOURCE_CPU,       /* thousandths of a core */
    CH_RESOURCE_PROCESSES, /* a count */
} ch_resource;

/* One for each resource. A flag wins; otherwise the smaller amount does. */
typedef struct ch_limit {
    ch_entry entry;
    ch_resource resource;
    uint64_t amount;
} ch_limit;

/* Words for the engine's `run`, from SANDBOX_FLAGS. */
typedef struct ch_engine_flag {
    ch_entry entry;
    const char *const *argv;
    bool known; /* known not to open the network */
} ch_engine_flag;

/* A line for the banner. */
typedef struct ch_note {
    ch_entry entry;
    const char *text;
} ch_note;

/* A member of the object in COPILOT_HERE_SESSION_INFO. */
typedef struct ch_info {
    ch_entry entry;
    const char *name;
    const char *json;
} ch_info;

/*
 * Since 1.1: a symlink in the sandbox. The host makes it, so a runtime has nothing to do. It is
 * left out if a mount other than the home or the system's folders holds its path.
 */
typedef struct ch_symlink {
    ch_entry entry;
    const char *path;   /* absolute, in the sandbox */
    const char *target; /* absolute, in the sandbox */
} ch_symlink;

/* A plan's own folders on the host. They exist from `prefetch` until after `stop`. */
typedef struct ch_place {
    const char *id;     /* of letters and digits; a container is named copilot_here-ID */
    const char *folder; /* private: no sandbox sees it */
    const char *home;   /* mounted read-write at CH_SANDBOX_HOME */
    const char *share;  /* mounted read-only at CH_SANDBOX_SHARE; its bin/ is on the PATH */
    /* Since 1.1. A named sandbox gets a new ID, folder and share at each start, and keeps its home.
     * Until `start` has returned, its `home` is a fresh folder all the same, and the host then
     * copies what plugins put there, but for files that were changed inside since the last start.
     * These two are NULL for any other sandbox. */
    const char *name;
    const char *lasting; /* private, and kept until the sandbox is removed; use a folder in it */
} ch_place;

/* ---- Runtimes -------------------------------------------------------------------------------- */

/* What a runtime enforces. A plan that needs more is refused. */
enum {
    /* Stands for CH_CAN_RUN_IMAGE, CH_NEEDS_IMAGE and CH_IS_ENGINE together. In what
     * host->runtime() gives, it is set exactly if this run has an image. */
    CH_CAN_IMAGES = 1 << 0,
    CH_CAN_READ_ONLY = 1 << 1,
    CH_CAN_NO_NETWORK = 1 << 2,
    CH_CAN_OPEN_NETWORK = 1 << 3, /* a way out, which does not lead to the host's loopback */
    CH_CAN_LIMIT_MEMORY = 1 << 4,
    CH_CAN_LIMIT_CPU = 1 << 5,
    CH_CAN_LIMIT_PROCESSES = 1 << 6,
    CH_CAN_ENGINE_FLAGS = 1 << 7, /* and engine networks */
    /* Since 1.1. */
    CH_CAN_RUN_IMAGE = 1 << 8,     /* runs the plan's image, if the plan has one */
    CH_NEEDS_IMAGE = 1 << 9,       /* cannot run without one; implies CH_CAN_RUN_IMAGE */
    CH_IS_ENGINE = 1 << 10,        /* a container engine, which also serves other runtimes' runs */
    CH_ONLY_IF_NAMED = 1 << 11,    /* never chosen unless --runtime or a setting names it */
    CH_CAN_CHANGE_IMAGE = 1 << 12, /* honours ch_image.changes */
};

/* How to start a frozen plan. */
typedef struct ch_launch {
    uint32_t size;
    /* The first process: the guest, which gets the command, its folder and its environment from
     * the host. It runs with the user's UID and GID, no capabilities and no way to gain any. */
    const char *const *argv;
    int in, out, err;
    /* Set only for a runtime that was built for 1.0; since 1.1 the guest makes the terminal.
     * `in` and `out` are the user's terminal, and the sandbox needs one of its own. Without this,
     * any of the three may still be the user's terminal: keep that from the sandbox. */
    bool terminal;
} ch_launch;

typedef struct ch_engine {
    uint32_t size;
    const char *name;         /* the runtime's */
    const char *product;      /* for people: "Docker 28.2", "OrbStack" */
    const char *const *cli;   /* the start of a command line for it */
    const char *endpoint;     /* such as "unix:///run/docker.sock"; NULL if no service runs */
    const char *architecture; /* "amd64" or "arm64" */
    bool same_kernel;         /* the host and a sandbox can share a Unix socket */
    bool rootless;
    bool user_is_root; /* Since 1.1: in its containers the user has UID 0 */
} ch_engine;

/* Since 1.1: what stands between a sandbox and the kernel of the machine that runs it. A virtual
 * machine that all of an engine's containers share, as on macOS, does not count. */
typedef enum ch_wall {
    CH_WALL_NAMESPACES,        /* it uses that kernel */
    CH_WALL_USER_SPACE_KERNEL, /* a program serves its system calls, as in gVisor */
    CH_WALL_VIRTUAL_MACHINE,
} ch_wall;

/* Since 1.1: what the host must know of one sandbox to reach its guest. */
typedef struct ch_sandbox_facts {
    uint32_t size;
    const char *architecture; /* "amd64" or "arm64" */
    bool same_kernel;         /* if not, the runtime needs the operation `stream` */
    ch_wall wall;             /* shown to the user; an administrator may demand a separate kernel */
} ch_sandbox_facts;

typedef struct ch_image_facts {
    uint32_t size;
    const char *id; /* NULL if the engine does not have the image */
    const char *architecture;
} ch_image_facts;

typedef struct ch_build {
    uint32_t size;
    const char *reference;        /* the name to give it */
    const char *containerfile;    /* its path */
    const char *context;          /* a folder */
    const char *const *arguments; /* NAME=VALUE */
    const char *target;           /* a stage, or NULL */
    /* Since 1.1: the engine's network for its steps: "none", or "container:NAME" for that of a
     * side sandbox. NULL is the engine's own, open network. */
    const char *network;
} ch_build;

/*
 * Since 1.1: a volume is a folder near the sandbox that holds the copies of its mounts. The sandbox
 * must see nothing of it but those mounts. A named sandbox has the same volume at each start. Its
 * subfolder CH_VOLUME_STORE holds agents' programs, and may be shared by all of one user's volumes.
 */
#define CH_VOLUME_STORE "store"

typedef struct ch_volume {
    uint32_t size;
    /* The host's path of a static Linux program. The runtime runs it in the volume's folder, as the
     * sandbox's user but outside the sandbox. `PROGRAM serve` moves files. `PROGRAM keep SECONDS`
     * makes the file "ended" in each folder that follows, and exits, once nothing has been served
     * for that long; the runtime should then clear the sandbox away. */
    const char *program;
    uint32_t keep_seconds;
} ch_volume;

/* Only `probe` and `launch` are required. Strings that these give must last: see host->keep(). */
typedef struct ch_runtime_ops {
    uint32_t size;
    uint32_t can;
    /* Whether it works here; if not, the error gives the cause and the fix. Keep it cheap. */
    int (*probe)(const ch_host *host, ch_error *err);
    /* Starts a child process, which ends when the sandbox does and with the guest's exit code.
     * The host waits for it. Several plans may be running at once. */
    int (*launch)(const ch_host *host, const ch_plan *plan, const ch_launch *launch, pid_t *pid,
                  ch_error *err);
    /* The process ended before the guest was heard from. Replace the error, if the cause is
     * known. */
    void (*explain)(const ch_host *host, const ch_plan *plan, ch_error *err);
    /* Called once after each launch. `force`: the sandbox may still run; remove it now. */
    void (*finish)(const ch_host *host, const ch_plan *plan, bool force);
    int (*pause)(const ch_host *host, const ch_sandbox *sandbox, bool paused, ch_error *err);
    /* Applies a read-only or hidden mount of the plan again, after a program on the host has
     * replaced the file under it. */
    int (*cover)(const ch_host *host, const ch_sandbox *sandbox, const ch_mount *mount,
                 ch_error *err);
    /* Runs `argv` in a sandbox that was just launched, once it is up, with `fd` as its standard
     * input and output. The host waits for the child. */
    int (*stream)(const ch_host *host, const ch_plan *plan, const char *const *argv, int fd,
                  pid_t *pid, ch_error *err);
    int (*describe_engine)(const ch_host *host, ch_engine *engine, ch_error *err);
    int (*inspect_image)(const ch_host *host, const char *reference, ch_image_facts *facts,
                         ch_error *err);
    int (*pull_image)(const ch_host *host, const char *reference, ch_error *err);
    int (*build_image)(const ch_host *host, const ch_build *build, ch_error *err);
    /* In the background, removes the repository's unused images past that age, except `keep`. */
    void (*prune_images)(const ch_host *host, const char *repository, const char *keep,
                         uint32_t days);

    /* Since 1.1, for a runtime that cannot bind the host's files. Gives whether that is the case on
     * this machine; it is asked after `probe`. If it is, the next four and `stream` are
     * required. */
    bool (*needs_copies)(const ch_host *host);
    /* Makes the plan's volume, before `launch`. Note in place->folder how to reach it, since the
     * next three may be called by another process, or by a later run. */
    int (*open_volume)(const ch_host *host, const ch_plan *plan, const ch_volume *volume,
                       ch_error *err);
    /* Starts a child that runs `PROGRAM serve`, with `fd` as its standard input and output and with
     * `errors` as its standard error. If it first writes the byte '?', the host sends it the
     * program. */
    int (*serve_volume)(const ch_host *host, const ch_place *place, const ch_volume *volume, int fd,
                        int errors, pid_t *pid, ch_error *err);
    /* Gives 1 if the volume can still be served, or 0 if it is known to be gone. */
    int (*find_volume)(const ch_host *host, const ch_place *place, ch_error *err);
    /* Removes all that `open_volume` made, even in part, but for a named sandbox's files: those go
     * in ch_ops.remove_sandbox. The host has collected the changes by now. */
    int (*close_volume)(const ch_host *host, const ch_place *place, ch_error *err);

    /* Since 1.1, in place of `cover`: several mounts at once. The list ends with NULL, and has
     * parents first. After a failure the same mounts may be asked for again. */
    int (*cover_all)(const ch_host *host, const ch_sandbox *sandbox, const ch_mount *const *mounts,
                     ch_error *err);
    /* Since 1.1. Called after `adjust`, in a dry run too, and before each launch, with the facts of
     * this machine or, if the runtime is an engine, of that engine. Change what differs for this
     * plan. */
    int (*describe_sandbox)(const ch_host *host, const ch_plan *plan, ch_sandbox_facts *facts,
                            ch_error *err);
} ch_runtime_ops;

/* ---- Plugins --------------------------------------------------------------------------------- */

/* Plugins take their turns by kind, in this order, and then by their own `order`. */
typedef enum ch_kind {
    CH_KIND_IMAGE,
    CH_KIND_AGENT,
    CH_KIND_MOUNT,
    CH_KIND_POLICER,
    CH_KIND_RUNTIME,
    CH_KIND_COMMAND,
} ch_kind;

/*
 * Every operation is optional. In a run, each step from `contribute` to `attach` is taken by all
 * image, mount and policer plugins and by the chosen agent and runtime, before the next step. The
 * runtime is chosen after the image plugins have contributed; if it uses no image, they are done.
 */
typedef struct ch_ops {
    uint32_t size;
    /* Right after loading, in every invocation: declare agents, and options that come from data. */
    int (*declare)(const ch_host *host, ch_error *err);
    /* Add entries. No side effects, and nothing slow. */
    int (*contribute)(const ch_host *host, ch_plan *plan, ch_error *err);
    /* React to the entries of all the others. No side effects. The plan is then checked. */
    int (*adjust)(const ch_host *host, ch_plan *plan, ch_error *err);
    /* Start slow work without waiting for it, so that it overlaps with that of other plugins. */
    int (*prefetch)(const ch_host *host, ch_plan *plan, ch_error *err);
    /* Finish slow work, and replace pending entries. The plan is then checked again and frozen. */
    int (*prepare)(const ch_host *host, ch_plan *plan, ch_error *err);
    /* Start helper programs. The sandbox is launched next. */
    int (*start)(const ch_host *host, const ch_plan *plan, ch_error *err);
    /* The guest is up and the command has not started: open gates. */
    int (*attach)(const ch_host *host, ch_sandbox *sandbox, ch_error *err);
    /* Called after the sandbox has ended, in reverse order. It is also called after a failure, if
     * the run got as far as this plugin's turn to `prefetch`. It may run side plans. A failure here
     * makes the exit code 125. */
    int (*stop)(const ch_host *host, const ch_plan *plan, ch_error *err);
    /* Last of all, in every invocation: free what host->state points to. */
    void (*release)(const ch_host *host);
    /* Clear what a run that was killed left behind. Called on every plugin. After a failure the
     * place is kept, and a later run tries again. */
    int (*recover)(const ch_host *host, const ch_place *dead, ch_error *err);
    /* For host->broadcast(). `doctor` reports through host->finding(). `can_uninstall` refuses if
     * the user would lose work, and is asked of all before any `uninstall`. */
    void (*doctor)(const ch_host *host);
    int (*update)(const ch_host *host, ch_error *err);
    int (*can_uninstall)(const ch_host *host, bool purge, ch_error *err);
    int (*uninstall)(const ch_host *host, bool purge, ch_error *err);
    /* For agents: --install-tool, with a NULL version for the newest, --list-models and
     * --import-agent-config. */
    int (*install_agent)(const ch_host *host, const ch_agent *agent, const char *version,
                         ch_error *err);
    int (*list_models)(const ch_host *host, const ch_agent *agent, ch_error *err);
    int (*import_config)(const ch_host *host, const ch_agent *agent, ch_error *err);

    /* Since 1.1, for named sandboxes, where many commands run between `attach` and `stop`. A plain
     * run calls none of these. */
    /* Before each command, the first too. This is called in the client's process, so it may ask and
     * show progress. `plan` has been through `adjust` only, and has the running sandbox's place.
     * Leave what `after_command` needs in place->lasting. A failure keeps the command from
     * running. */
    int (*before_command)(const ch_host *host, const ch_plan *plan, ch_error *err);
    /* After each command, in the monitor. `running` other commands have not ended yet. What it says
     * reaches that command's client, or else the next one. No watcher runs meanwhile, unless it
     * waits for a side sandbox, so leave slow work to a child process. */
    int (*after_command)(const ch_host *host, ch_sandbox *sandbox, uint32_t running, ch_error *err);
    /* Serves a gate that is added to a running sandbox. Gives 1 if this plugin took it, else 0. */
    int (*add_gate)(const ch_host *host, ch_sandbox *sandbox, const ch_gate *gate, ch_error *err);
    /* For --remove-sandbox, once it has stopped. Only the place's `name`, `home` and `lasting` are
     * set, and `project` is the folder where it was made. `can_remove_sandbox` refuses if the user
     * would lose work, and is asked of all, unless --force is given, before any
     * `remove_sandbox`. */
    int (*can_remove_sandbox)(const ch_host *host, const ch_place *place, const char *project,
                              ch_error *err);
    int (*remove_sandbox)(const ch_host *host, const ch_place *place, const char *project,
                          ch_error *err);
} ch_ops;

typedef struct ch_plugin {
    uint32_t size;
    uint16_t abi_major;
    uint16_t abi_minor;
    ch_kind kind;
    int32_t order; /* lower goes first, and is the default among runtimes and agents */
    const char *name;
    const char *help;
    size_t state_size; /* host->state points to this many zeroed bytes */
    const ch_option *options;
    const ch_setting *settings;
    const ch_file *files;
    const ch_ops *ops;
    const ch_runtime_ops *runtime;
} ch_plugin;

__attribute__((visibility("default"))) const ch_plugin *ch_plugin_entry(void);

/* Defines the entry point: CH_PLUGIN(.kind = CH_KIND_MOUNT, .name = "mine", .ops = &ops) */
#define CH_PLUGIN(...)                                                                             \
    const ch_plugin *ch_plugin_entry(void)                                                         \
    {                                                                                              \
        static const ch_plugin plugin = {.size = sizeof(ch_plugin),                                \
                                         .abi_major = CH_ABI_MAJOR,                                \
                                         .abi_minor = CH_ABI_MINOR,                                \
                                         __VA_ARGS__};                                             \
        return &plugin;                                                                            \
    }

/* ---- The host -------------------------------------------------------------------------------- */

/* All absolute. The last seven need not exist. */
typedef struct ch_paths {
    const char *program;    /* the executable */
    const char *libexec;    /* helper programs */
    const char *data;       /* installed data */
    const char *home;       /* the user's, resolved */
    const char *current;    /* the current folder, resolved */
    const char *project;    /* the top of the current folder's repository, or else that folder */
    const char *project_id; /* a file name that stands for `project` */
    const char *system;     /* system settings */
    const char *global;     /* the user's settings */
    const char *local;      /* the current folder's settings; never follow a symlink below it */
    const char *cache;      /* what can be fetched again */
    const char *state;      /* what must last; no sandbox sees it but for what a plugin mounts */
    const char *runs;       /* holds the folder of each ch_place, by its ID */
    const char *const *plugins; /* every folder that plugins load from */
} ch_paths;

typedef enum ch_level {
    CH_LEVEL_DEBUG, /* shown under COPILOT_HERE_DEBUG */
    CH_LEVEL_INFO,
    CH_LEVEL_WARNING,
    CH_LEVEL_FAULT,
} ch_level;

typedef enum ch_event {
    CH_EVENT_DOCTOR, /* fails if any finding is a fault */
    CH_EVENT_UPDATE,
    CH_EVENT_UNINSTALL,
    CH_EVENT_PURGE,
} ch_event;

/* A fact whose change needs the user's approval, such as the URL of a git remote or the target of a
 * symlink. */
typedef struct ch_pin {
    uint32_t size;
    const char *key;   /* also shown: "the origin remote" */
    const char *value; /* the first one seen is accepted */
    bool global;       /* for the user, and not for this repository */
    bool renew;        /* the user has just chosen this value, so accept it */
    const char *first; /* optional: any other first value needs approval too */
    /* Since 1.1: what the value would do, shown in its place. Every new value then needs approval,
     * the first too. */
    const char *description;
} ch_pin;

/* Called when the descriptor can be read, or is closed. A failure stops the sandbox. */
typedef int ch_watcher(const ch_host *host, int fd, void *data, ch_error *err);

struct ch_host {
    uint32_t size;
    uint16_t abi_major;
    uint16_t abi_minor;
    const char *version; /* of copilot_here */
    void *state;
    const ch_paths *paths;
    const ch_request *request; /* filled in after `declare` */

    /* -- The user. Text is stripped of control characters, and goes to stderr. */
    void (*say)(const ch_host *host, ch_level level, const char *format, ...) CH_PRINTF(3, 4);
    /* Asks a yes-or-no question, with no as the default. False if nobody is there. */
    bool (*confirm)(const ch_host *host, const char *format, ...) CH_PRINTF(2, 3);
    /* Gives the line that was typed, or NULL if nobody is there. */
    const char *(*ask)(const ch_host *host, const char *format, ...)CH_PRINTF(2, 3);
    /* One line of --doctor, at CH_LEVEL_INFO if all is well. `fix` may be NULL. */
    void (*finding)(const ch_host *host, ch_level level, const char *text, const char *fix);
    /* Formats a string that lasts until the program ends. */
    const char *(*keep)(const ch_host *host, const char *format, ...)CH_PRINTF(2, 3);

    /* -- Tables. The `next_` functions start from NULL and end with NULL. */
    int (*declare_option)(const ch_host *host, const ch_option *option, ch_error *err);
    int (*declare_agent)(const ch_host *host, const ch_agent *agent, ch_error *err);
    const ch_option *(*next_option)(const ch_host *host, const ch_option *previous);
    const ch_setting *(*next_setting)(const ch_host *host, const ch_setting *previous);
    const ch_agent *(*next_agent)(const ch_host *host, const ch_agent *previous);
    const ch_plugin *(*next_plugin)(const ch_host *host, const ch_plugin *previous);

    /* -- Settings. In a run, a project's values have been approved before `contribute`. Elsewhere
     * those that would need approval are left out, until host->build_plan() has succeeded. */
    /* The value that wins, or NULL if there is none and no default. */
    const ch_value *(*value)(const ch_host *host, const char *name);
    /* Every value, lowest layer first. `name` may be the declared one with its "*". */
    const ch_value *(*next_value)(const ch_host *host, const char *name, const ch_value *previous);
    /* Every copy of a declared file that exists, lowest layer first. To show one that is not
     * approved, ask for `unapproved`. */
    const ch_source *(*next_source)(const ch_host *host, const char *name, bool unapproved,
                                    const ch_source *previous);
    /* Says what a file does, in words that follow "This project's settings would ...". */
    void (*effect)(ch_effects *effects, ch_effect effect, const char *format, ...) CH_PRINTF(3, 4);
    /* Changes the global or local copy of a declared file, under a lock and atomically. What the
     * change itself grants counts as approved. */
    int (*edit)(const ch_host *host, const char *name, ch_layer layer, ch_editor *editor,
                void *data, ch_error *err);
    /* Saves a setting in the global or local layer; NULL removes it. */
    int (*save)(const ch_host *host, const char *name, ch_layer layer, const char *value,
                ch_error *err);
    /* Reads an INI file of the plugin's own. Errors get the file's name and line put before
     * them. */
    int (*read_ini)(const ch_host *host, const char *path, ch_ini_handler *handler, void *data,
                    ch_error *err);
    /* Fails unless the value is the approved one, or the user approves it now. It is safe to call
     * from `contribute`, since a dry run stores nothing. */
    int (*pin)(const ch_host *host, const ch_pin *pin, ch_error *err);

    /* -- Plans. */
    int (*add)(const ch_host *host, ch_plan *plan, const ch_entry *entry, ch_error *err);
    /* Adds the entry and removes `old`. Start from a copy of the old struct to change a field.
     * Fields that are newer than the plugin keep the values that they had in `old`. */
    int (*replace)(const ch_host *host, ch_plan *plan, const ch_entry *old, const ch_entry *entry,
                   ch_error *err);
    void (*remove)(ch_plan *plan, const ch_entry *entry);
    /* Marks the entry as one that this plugin will enforce or serve. An entry that replaces it
     * stays claimed if it copies the flags. */
    void (*claim)(ch_plan *plan, const ch_entry *entry);
    const ch_entry *(*next)(const ch_plan *plan, ch_entry_kind kind, const ch_entry *previous);
    const ch_entry *(*find)(const ch_plan *plan, ch_entry_kind kind, const char *role);
    const ch_place *(*place)(const ch_plan *plan);
    /* Where a resolved host path belongs in a sandbox: under its home, or else under /work. Since
     * 1.1, with --same-path, that is usually the host's path itself. */
    const char *(*sandbox_path)(const ch_host *host, const char *path);
    /* Where the chosen agent keeps its state, as the user's settings have it, or NULL if it is to
     * keep none. The host makes the source of each mount that has the role CH_ROLE_STATE. */
    const char *(*state_folder)(const ch_host *host);
    /* For commands: the plan that a run would have, approved and checked, as in a dry run. */
    int (*build_plan)(const ch_host *host, ch_plan **plan, ch_error *err);
    /* An empty side plan, with its folders made. It has no network until that entry is removed. */
    int (*new_plan)(const ch_host *host, ch_plan **plan, ch_error *err);

    /* -- Sandboxes. A side plan runs once: on host->image_runtime() if it has an image, on an
     * engine if it has an engine's network or flags, and else on a runtime that needs no image.
     * Its standard streams are the three descriptors; -1 is /dev/null. */
    int (*launch)(const ch_host *host, ch_plan *plan, const int streams[3], ch_sandbox **sandbox,
                  ch_error *err);
    /* Waits for a side sandbox's command to end, or with `kill` ends it, and clears it away. */
    int (*wait)(const ch_host *host, ch_sandbox *sandbox, bool kill, int *exit_code, ch_error *err);
    const ch_plan *(*plan_of)(const ch_sandbox *sandbox);
    /* The guest's process on the host, or 0 if it is on another kernel. */
    pid_t (*pid_of)(const ch_sandbox *sandbox);
    /* Opens the gate's port or path in the sandbox, at any time during the run. Gives a listening
     * stream socket, of whichever family: accept its connections, and close it to shut the gate. */
    int (*listen)(const ch_host *host, ch_sandbox *sandbox, const ch_gate *gate, int *fd,
                  ch_error *err);
    /* Connects from inside the sandbox to a numeric address, or to its loopback if NULL. The
     * socket is non-blocking and may still be connecting: a refusal can show at the first read. */
    int (*dial)(const ch_host *host, ch_sandbox *sandbox, const char *address, uint32_t port,
                int *fd, ch_error *err);
    /* These two fail if the runtime cannot do it. */
    int (*pause)(const ch_host *host, ch_sandbox *sandbox, bool paused, ch_error *err);
    int (*cover)(const ch_host *host, ch_sandbox *sandbox, const ch_mount *mount, ch_error *err);
    /* Watches a descriptor while a sandbox runs. A NULL watcher ends that; do so before closing. */
    void (*watch)(const ch_host *host, int fd, ch_watcher *watcher, void *data);

    /* -- Runtimes. The chosen one, or NULL before the choice. */
    const ch_plugin *(*runtime)(const ch_host *host);
    /* The chosen runtime if that is an engine, or else the first engine that works. */
    int (*describe_engine)(const ch_host *host, const ch_engine **engine, ch_error *err);
    /* These go to host->image_runtime(). If that cannot build, a build goes to an engine. */
    int (*inspect_image)(const ch_host *host, const char *reference, const ch_image_facts **facts,
                         ch_error *err);
    int (*pull_image)(const ch_host *host, const char *reference, ch_error *err);
    int (*build_image)(const ch_host *host, const ch_build *build, ch_error *err);
    void (*prune_images)(const ch_host *host, const char *repository, const char *keep,
                         uint32_t days);

    /* -- For commands: calls the event's operation on every plugin. */
    int (*broadcast)(const ch_host *host, ch_event event, ch_error *err);

    /* -- Since 1.1. Whether the chosen runtime is given copies of the mounts, as one on another
     * machine is. A plugin that mounts the user's files read-write should then mount a private copy
     * of them. If the changes cannot be collected, mount plugins get no `stop`: they get `recover`
     * in a later run, once their sources are up to date. */
    bool (*copies_files)(const ch_host *host);
    /* Like `cover`, for a list that ends with NULL and has parents first. */
    int (*cover_all)(const ch_host *host, ch_sandbox *sandbox, const ch_mount *const *mounts,
                     ch_error *err);

    /* Since 1.1. The runtime whose images this invocation uses: the chosen one if the run has an
     * image, and else an engine. Before the choice, the one that a run with an image would get. */
    int (*image_runtime)(const ch_host *host, const ch_plugin **runtime, ch_error *err);
    /* Since 1.1. The first engine that works and has the image, with its facts; or NULL. */
    const ch_engine *(*engine_with_image)(const ch_host *host, const char *reference,
                                          const ch_image_facts **facts);
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CH_EACH_VALUE(item, host, name)                                                            \
    for (const ch_value *item = (host)->next_value((host), (name), NULL); item;                    \
         item = (host)->next_value((host), (name), item))

#define CH_EACH_SOURCE(item, host, name)                                                           \
    for (const ch_source *item = (host)->next_source((host), (name), false, NULL); item;           \
         item = (host)->next_source((host), (name), false, item))

#define CH_EACH_STRING(item, list)                                                                 \
    for (const char *const *item##_at = (list), *item; item##_at && (item = *item##_at);           \
         item##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

#ifdef __cplusplus
}
#endif

#endif
