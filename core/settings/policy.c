#include "policy.h"

#include "base/paths.h"
#include "ini_text.h"
#include "loader/tables.h"
#include "plan/plan.h"
#include "plan/runtimes.h"
#include "util/engine_sockets.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/strvec.h"
#include "util/text.h"
#include "util/values.h"

#include <fnmatch.h>
#include <pwd.h>
#include <sys/stat.h>

enum rule_id {
    RUNTIMES,
    AGENTS,
    IMAGES,
    HOSTS,
    HIDE,
    REQUIRE_FILTER, /* this and the rest are booleans */
    REQUIRE_SEPARATE_KERNEL,
    ALLOW_YOLO,
    ALLOW_EXEC,
    ALLOW_ENGINE,
    ALLOW_BUILDS,
    ALLOW_OPEN_BUILDS,
    ALLOW_SUDO,
    ALLOW_HOST_PORTS,
    ALLOW_SANDBOX_FLAGS,
    ALLOW_USER_PLUGINS,
    RULE_COUNT,
};

static const char *const rule_names[RULE_COUNT + 1] = {
    "runtimes",
    "agents",
    "images",
    "hosts",
    "hide",
    "require_airlock",
    "require_separate_kernel",
    "allow_yolo",
    "allow_exec",
    "allow_broker",
    "allow_builds",
    "allow_open_builds",
    "allow_sudo",
    "allow_host_ports",
    "allow_sandbox_flags",
    "allow_user_plugins",
};

static struct rule {
    bool given; /* policy.ini has this rule */
    bool on;    /* the value of a boolean rule */
    ch_strvec items;
} rules[RULE_COUNT];

static const char *path;
static const char *problem;

static int read_rule(CH_UNUSED void *data, const char *section, const char *key, const char *text,
                     CH_UNUSED int line, ch_error *err)
{
    if (*section && !ch_equal_any_case(section, "policy"))
        return ch_fail(err, "unknown section [%s]; the rules go under [policy]", section);
    size_t id = 0;
    while (id < RULE_COUNT && !ch_equal(rule_names[id], key))
        id++;
    if (id == RULE_COUNT) {
        const char *closest = ch_closest(key, rule_names);
        (void)ch_fail(err, "unknown rule \"%s\"", key);
        return closest ? ch_fail_adding(err, "; did you mean \"%s\"?", closest) : -1;
    }
    /* A path with these in it would match nothing, and so hide nothing. */
    if (strchr(text, '"') || strstr(text, " #"))
        return ch_fail(err, "%s: write values without quotes, and comments after \" ;\"", key);
    rules[id].given = true;
    if (id < REQUIRE_FILTER) {
        ch_strvec_split(&rules[id].items, text, ",");
        return 0;
    }
    ch_value value;
    if (ch_parse_value(&(ch_setting){.type = CH_BOOLEAN}, text, &value, err) < 0)
        return ch_fail_within(err, "%s", key);
    rules[id].on = value.number;
    return 0;
}

void policy_load(void)
{
    ch_error err;
    for (size_t id = 0; id < RULE_COUNT; id++) {
        ch_strvec_free(&rules[id].items);
        rules[id] = (struct rule){0};
    }
    const char *file = keep("%s/policy.ini", paths.system);
    int found = ini_read_file(file, read_rule, NULL, &err);
    path = found ? file : NULL;
    problem = found < 0 ? keep("%s\nAsk your administrator to fix it.", err.message) : NULL;
}

int policy_problem(ch_error *err)
{
    return problem ? ch_fail(err, "%s", problem) : 0;
}

const char *policy_path(void)
{
    return path;
}

static int refuse(enum rule_id id, const char *what, ch_error *err)
{
    (void)ch_fail(err, "your administrator's policy forbids %s: see the rule %s in %s", what,
                  rule_names[id], path);
    CH_AUTO char *allowed = ch_list_join(ch_strvec_list(&rules[id].items), ", ");
    return *allowed && id != HIDE ? ch_fail_adding(err, "\nIt allows: %s", allowed) : -1;
}

/* The value of an allow_ rule, or `otherwise` if the policy does not have that rule. Without a
 * policy everything is allowed, and with a broken one nothing is. */
static bool allows(enum rule_id id, bool otherwise)
{
    return !path || (!problem && (rules[id].given ? rules[id].on : otherwise));
}

static bool lists(enum rule_id id, const char *name)
{
    return ch_list_has_any_case(ch_strvec_list(&rules[id].items), name);
}

int policy_check_user_plugin(ch_error *err)
{
    return allows(ALLOW_USER_PLUGINS, false) ? 0
                                             : refuse(ALLOW_USER_PLUGINS, "users' plugins", err);
}

int policy_check_build(const ch_build *build, ch_error *err)
{
    /* A build runs on the engine's own kernel. */
    if (rules[REQUIRE_SEPARATE_KERNEL].on && !rules[ALLOW_BUILDS].given)
        return refuse(REQUIRE_SEPARATE_KERNEL, "building images, unless allow_builds is true", err);
    if (build->network)
        return allows(ALLOW_BUILDS, true) ? 0 : refuse(ALLOW_BUILDS, "building images", err);
    if (!allows(ALLOW_OPEN_BUILDS, true))
        return refuse(ALLOW_OPEN_BUILDS, "building an image with an open network", err);
    enum rule_id cause = rules[ALLOW_BUILDS].given  ? ALLOW_BUILDS
                         : rules[REQUIRE_FILTER].on ? REQUIRE_FILTER
                                                    : HOSTS;
    if (allows(ALLOW_BUILDS, !rules[REQUIRE_FILTER].on && !rules[HOSTS].given))
        return 0;
    return refuse(cause, "building images, unless allow_builds is true", err);
}

int policy_check_runtime(const char *name, ch_error *err)
{
    if (rules[RUNTIMES].given && !lists(RUNTIMES, name))
        return refuse(RUNTIMES, keep("the runtime %s", name), err);
    return 0;
}

/* A name in the rule allows only the agent that --tool would start for it, and not another agent
 * that lists the name as an alias. */
static bool allows_agent(const ch_agent *agent)
{
    CH_EACH_STRING (name, ch_strvec_list(&rules[AGENTS].items)) {
        const struct declared_agent *named = tables_agent(name);
        if (named && ch_equal(named->agent.name, agent->name))
            return true;
    }
    return !rules[AGENTS].given;
}

int policy_check_request(const ch_request *request, ch_error *err)
{
    if (request->agent && !allows_agent(request->agent))
        return refuse(AGENTS, keep("the agent %s", request->agent->name), err);
    if (request->yolo && !allows(ALLOW_YOLO, true))
        return refuse(ALLOW_YOLO, "YOLO mode", err);
    /* A command of the user's own could start any agent, in any mode. */
    enum rule_id cause = rules[ALLOW_EXEC].given ? ALLOW_EXEC
                         : rules[AGENTS].given   ? AGENTS
                                                 : ALLOW_YOLO;
    if (request->exec && !allows(cause, cause != AGENTS))
        return refuse(cause, "--exec, unless allow_exec is true", err);
    return 0;
}

static bool has_flag(const char *const *argv, const char *flag)
{
    for (; *argv; argv++) {
        const char *rest = ch_skip_prefix(*argv, flag);
        if ((rest && (!*rest || *rest == '=')) ||
            (argv[1] && ch_equal_any_case(keep("%s=%s", argv[0], argv[1]), flag)))
            return true;
    }
    return false;
}

static int check_yolo(const ch_plan *plan, const ch_agent *agent, ch_error *err)
{
    const ch_command *command = PLAN_FIRST(ch_command, plan);
    if (!agent || !command || allows(ALLOW_YOLO, true))
        return 0;
    CH_EACH_STRING (flag, agent->yolo_flags)
        if (has_flag(command->argv, flag))
            return refuse(ALLOW_YOLO, keep("YOLO mode, and so %s", flag), err);
    PLAN_EACH (ch_variable, variable, plan)
        if (variable->value && ch_list_has(agent->yolo_variables, variable->name))
            return refuse(ALLOW_YOLO, keep("YOLO mode, and so %s", variable->name), err);
    return 0;
}

static int check_image(const ch_plan *plan, const ch_plugin *runtime, ch_error *err)
{
    const ch_image *image = PLAN_FIRST(ch_image, plan);
    if (image && (image->sudo || image->changes) && !allows(ALLOW_SUDO, true))
        return refuse(ALLOW_SUDO, "sudo in the sandbox", err);
    /* The base of a derived image was checked before it was built. */
    if (!rules[IMAGES].given || (image && ch_equal(image->entry.role, CH_ROLE_DERIVED)))
        return 0;
    if (!image && !lists(RUNTIMES, runtime->name))
        return refuse(IMAGES, keep("running without an image, on %s", runtime->name), err);
    CH_EACH_STRING (pattern, image ? ch_strvec_list(&rules[IMAGES].items) : NULL)
        if (fnmatch(pattern, image->reference, 0) == 0)
            return 0;
    return image ? refuse(IMAGES, keep("the image %s", image->reference), err) : 0;
}

static bool allows_host(const char *name)
{
    CH_AUTO char *host = ch_lower(ch_copy(name));
    if (ch_has_suffix(host, "."))
        host[strlen(host) - 1] = '\0';
    CH_EACH_STRING (item, ch_strvec_list(&rules[HOSTS].items)) {
        CH_AUTO char *pattern = ch_lower(ch_copy(item));
        if (ch_equal(pattern, host) || ch_equal(pattern, "*") ||
            (ch_skip_prefix(pattern, "*.") && ch_has_suffix(host, pattern + 1)))
            return true;
    }
    return false;
}

static int check_network(const ch_plan *plan, ch_error *err)
{
    bool must_filter = rules[REQUIRE_FILTER].on || rules[HOSTS].given;
    enum rule_id cause = rules[REQUIRE_FILTER].on ? REQUIRE_FILTER : HOSTS;
    ch_network_mode mode = plan_network(plan);
    if (must_filter && mode < CH_NETWORK_FILTERED)
        return refuse(cause,
                      keep("a run whose network is open or only monitored (add %s)",
                           tables_network_options()),
                      err);
    PLAN_EACH (ch_rule, rule, plan)
        if (rules[HOSTS].given && mode != CH_NETWORK_NONE && !rule->deny &&
            !allows_host(rule->host))
            return refuse(HOSTS, keep("the host %s (from %s)", rule->host, rule->entry.origin),
                          err);
    PLAN_EACH (ch_gate, gate, plan) {
        /* A port of the host may be a proxy, and a published one carries data both ways. */
        bool port = gate->use == CH_GATE_HOST_PORT || gate->use == CH_GATE_PUBLISH;
        if (port && !allows(ALLOW_HOST_PORTS, !must_filter))
            return refuse(rules[ALLOW_HOST_PORTS].given ? ALLOW_HOST_PORTS : cause,
                          "ports of the host, unless allow_host_ports is true", err);
    }
    return 0;
}

/* Gives the rule that forbids the sandbox to use a container engine, or RULE_COUNT if none does. A
 * rule that confines the sandbox forbids it too, unless allow_broker is true: the user can loosen
 * the broker's own rules, and a privileged container would bypass the policy. */
static enum rule_id rule_against_engines(void)
{
    if (rules[ALLOW_ENGINE].given)
        return rules[ALLOW_ENGINE].on ? RULE_COUNT : ALLOW_ENGINE;
    for (enum rule_id id = 0; id <= HIDE; id++)
        if (rules[id].given)
            return id;
    if (rules[REQUIRE_SEPARATE_KERNEL].on)
        return REQUIRE_SEPARATE_KERNEL;
    return rules[REQUIRE_FILTER].on ? REQUIRE_FILTER : RULE_COUNT;
}

/* A socket works through a read-only mount too. */
static bool shows_socket(const ch_mount *mount, const ch_strvec *sockets)
{
    if (mount->access == CH_ACCESS_HIDDEN || mount->protection != CH_PROTECTION_FULL)
        return false;
    CH_EACH_STRING (socket, ch_strvec_list(sockets))
        if (ch_path_below(socket, mount->source) || ch_path_below(mount->source, socket))
            return true;
    /* Any socket that the user mounts could be an engine's. One that a plugin mounts is trusted. */
    struct stat status;
    return ch_equal(mount->entry.role, CH_ROLE_EXTRA) && stat(mount->source, &status) == 0 &&
           S_ISSOCK(status.st_mode);
}

static int check_engines(const ch_plan *plan, ch_error *err)
{
    enum rule_id cause = rule_against_engines();
    if (cause == RULE_COUNT)
        return 0;
    PLAN_EACH (ch_gate, gate, plan)
        if (gate->use == CH_GATE_ENGINE)
            return refuse(cause, "the use of a container engine, unless allow_broker is true", err);
    CH_AUTO_STRVEC ch_strvec sockets = {0};
    ch_list_engine_sockets(paths.home, &sockets);
    PLAN_EACH (ch_mount, mount, plan)
        if (shows_socket(mount, &sockets))
            return refuse(cause, keep("mounting %s, which may lead to an engine", mount->source),
                          err);
    return 0;
}

static int refuse_shared_kernel(const char *what, const ch_plugin *runtime, ch_error *err)
{
    refuse(REQUIRE_SEPARATE_KERNEL,
           keep("%s on %s, which would share the kernel", what, runtime->name), err);
    return ch_fail_adding(err, "\nChoose a runtime with a kernel of its own: see --list-runtimes");
}

static int check_separate_kernel(const ch_plan *plan, const ch_plugin *runtime, ch_error *err)
{
    if (!rules[REQUIRE_SEPARATE_KERNEL].on || runtimes_wall(plan) != CH_WALL_NAMESPACES)
        return 0;
    return refuse_shared_kernel("this run", runtime, err);
}

/* A command may run code of an image, or of a clone's config. Without one only the guest runs. */
int policy_check_side_plan(const ch_plan *plan, const ch_plugin *runtime, ch_wall wall,
                           ch_error *err)
{
    if (!rules[REQUIRE_SEPARATE_KERNEL].on || wall != CH_WALL_NAMESPACES ||
        !PLAN_FIRST(ch_command, plan))
        return 0;
    return refuse_shared_kernel("a side sandbox", runtime, err);
}

static int check_sandbox_flags(ch_error *err)
{
    if (path && ch_getenv("SANDBOX_FLAGS") && !allows(ALLOW_SANDBOX_FLAGS, false))
        return refuse(ALLOW_SANDBOX_FLAGS, "SANDBOX_FLAGS", err);
    return 0;
}

int policy_check_plan(const ch_plan *plan, const ch_request *request, const ch_plugin *runtime,
                      ch_error *err)
{
    if (!path)
        return 0;
    if (check_sandbox_flags(err) < 0 || check_yolo(plan, request->agent, err) < 0 ||
        check_image(plan, runtime, err) < 0 || check_separate_kernel(plan, runtime, err) < 0)
        return -1;
    return check_network(plan, err) < 0 ? -1 : check_engines(plan, err);
}

/* Hides a relative pattern in every repository that contains the current folder. A sandbox could
 * make a subfolder look like the project's top by creating a .git there. */
static int hide(const ch_host *host, ch_plan *plan, const char *pattern, ch_error *err)
{
    bool relative = !strchr("/~", pattern[0]) && !ch_skip_prefix(pattern, "**/");
    for (const char *base = paths.project;;) {
        if (CH_ADD(host, plan, err, ch_hide, .entry.layer = CH_LAYER_POLICY,
                   .entry.origin = keep("the rule hide in %s", path), .pattern = pattern,
                   .base = base) < 0)
            return -1;
        if (!relative || ch_equal(base, "/"))
            return 0;
        base = paths_project_of(keep_own(ch_path_parent(base)));
        if (!ch_exists(keep("%s/.git", base)))
            return 0;
    }
}

int policy_contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    /* Refuse here already, so that no message first suggests a runtime that takes those flags. */
    if (check_sandbox_flags(err) < 0)
        return -1;
    CH_EACH_STRING (pattern, ch_strvec_list(&rules[HIDE].items)) {
        if (hide(host, plan, pattern, err) < 0)
            return -1;
        /* The user can change HOME, so ~ also stands for the home in the password database. */
        const struct passwd *user = pattern[0] == '~' ? getpwuid(getuid()) : NULL;
        if (user && !ch_equal(user->pw_dir, paths.home) &&
            hide(host, plan, keep_own(ch_path_expand(pattern, user->pw_dir, "/")), err) < 0)
            return -1;
    }
    return 0;
}
