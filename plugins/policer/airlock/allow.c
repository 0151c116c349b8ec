/* --allow-host: saves a rule, and gives it to this project's running proxies. */
#include "airlock.h"

#include "util/file.h"
#include "util/socket.h"
#include "util/text.h"

enum {
    TIMEOUT_SECONDS = 10
};

typedef struct allowance {
    cJSON *rule;
    bool added;
    bool fresh; /* the file was made for it */
} allowance;

static int add_rule(CH_UNUSED const ch_host *host, cJSON *root, bool fresh, void *data,
                    CH_UNUSED ch_error *err)
{
    allowance *change = data;
    cJSON *rules = json_array_at(root, "allowed_rules");
    JSON_EACH (item, rules)
        if (cJSON_Compare(item, change->rule, true))
            return 0;
    change->added = cJSON_AddItemToArray(rules, cJSON_Duplicate(change->rule, true));
    change->fresh = fresh;
    return 0;
}

static int remove_rule(CH_UNUSED const ch_host *host, cJSON *root, CH_UNUSED bool fresh, void *data,
                       CH_UNUSED ch_error *err)
{
    const allowance *change = data;
    cJSON *rules = json_array_at(root, "allowed_rules");
    JSON_EACH (item, rules) {
        if (cJSON_Compare(item, change->rule, true)) {
            cJSON_Delete(cJSON_DetachItemViaPointer(rules, item));
            break;
        }
    }
    return 0;
}

static int remove_file(CH_UNUSED const ch_host *host, CH_UNUSED const ch_source *old,
                       CH_UNUSED void *data, char **text, CH_UNUSED ch_error *err)
{
    *text = NULL;
    return 0;
}

/* Removes the rule that was just saved, since a rule that the policy refuses would stop every later
 * run. Always returns -1. */
static int undo(const ch_host *host, allowance *change, ch_error *err)
{
    ch_error second;
    if (!change->added)
        return -1;
    int status = change->fresh
                     ? host->edit(host, NETWORK_FILE, CH_LAYER_LOCAL, remove_file, NULL, &second)
                     : rules_file_change(host, &network_rules_file, CH_LAYER_LOCAL, remove_rule,
                                         change, &second);
    if (status < 0)
        return ch_fail_adding(err, "\nThe rule is still saved: %s", second.message);
    return ch_fail_adding(err, "\nThe rule was not saved.");
}

/* Returns whether that run's proxy accepted the order. A proxy of another project hangs up with no
 * answer, and a dead run's socket refuses the connection. */
static bool tell_proxy(const ch_host *host, const char *run, message_type type, const cJSON *order)
{
    ch_error ignored;
    AUTO_MESSAGE(answer);
    CH_AUTO char *path = ch_format("%s/%s/" ADMIN_SOCKET, host->paths->runs, run);
    CH_AUTO_FD int channel = ch_unix_connect(path, &ignored);
    if (channel < 0)
        return false;
    channel_set_timeout(channel, TIMEOUT_SECONDS);
    if (message_send(channel, type, order, -1, &ignored) < 0 ||
        message_receive(channel, &answer, &ignored) <= 0)
        return false;
    const char *failure = json_string(answer.document.root, "failure");
    if (failure)
        host->say(host, CH_LEVEL_WARNING, "a running sandbox did not take the rule: %s", failure);
    return !failure;
}

int proxies_tell(const ch_host *host, message_type type, cJSON *order, size_t *count, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec runs = {0};
    cJSON_AddStringToObject(order, "project", host->paths->project_id);
    if (ch_list_folder(host->paths->runs, &runs, err) < 0)
        return -1;
    CH_EACH_STRING (run, ch_strvec_list(&runs))
        *count += tell_proxy(host, run, type, order);
    return 0;
}

/* Refuses "--allow-host npm", where the user probably meant the preset. A container may have such a
 * name, so with a scheme or a port it is accepted as a host. */
static int refuse_preset_name(const char *argument, ch_error *err)
{
    const preset *meant = preset_find(argument);
    if (!meant)
        return 0;
    return ch_fail(err,
                   "%s is a preset and not a host, so nothing was saved. For one run use "
                   "--allow-preset %s; to keep it, add \"presets\": [\"%s\"] with "
                   "--edit-airlock-rules. For a host of that name, write https://%s",
                   argument, meant->name, meant->name, argument);
}

cJSON *tunnel_rule(const url *target)
{
    cJSON *tunnel = cJSON_CreateObject();
    cJSON_AddStringToObject(tunnel, "host", target->host);
    cJSON_AddItemToArray(json_array_at(tunnel, "ports"), cJSON_CreateNumber(target->port));
    cJSON_AddTrueToObject(tunnel, "tunnel");
    cJSON_AddTrueToObject(tunnel, "extends_defaults");
    return tunnel;
}

static int tell_proxies(const ch_host *host, const cJSON *added, size_t *count, ch_error *err)
{
    CH_AUTO_JSON cJSON *order = cJSON_CreateObject();
    cJSON_AddItemToArray(json_array_at(order, "allowed_rules"), cJSON_Duplicate(added, true));
    return proxies_tell(host, MESSAGE_ALLOW, order, count, err);
}

/* Gives the rule for what the user typed, and its host as a message should name it. */
static int read_host(const char *argument, cJSON **added, char **place, ch_error *err)
{
    AUTO_URL url target = {0};
    const char *tunnel = ch_skip_prefix(argument, "tcp://");
    if (refuse_preset_name(argument, err) < 0 ||
        read_user_url(tunnel ? tunnel : argument, true, &target, err) < 0)
        return -1;
    if (tunnel && (strchr(tunnel, '/') || !strchr(tunnel, ':') || ch_has_suffix(tunnel, "]")))
        return ch_fail(err, "a tunnel needs a host and a port, as in tcp://db.example.com:5432");
    if (!ch_list_has(CH_LIST("/", "/*"), target.path.sent) || *target.query)
        return ch_fail(err, "--allow-host takes a host with no path; to allow only some paths, "
                            "use --edit-airlock-rules");
    path_free(&target.path);
    *added = tunnel ? tunnel_rule(&target) : rule_proposal(&target);
    *place = tunnel ? ch_copy(argument) : rule_argument(&target);
    return 0;
}

int command_allow_once(const ch_host *host, const ch_option *option, const char *argument,
                       ch_error *err)
{
    airlock *state = host->state;
    CH_AUTO_JSON cJSON *added = NULL;
    CH_AUTO char *place = NULL;
    size_t told = 0;
    if (read_host(argument, &added, &place, err) < 0 ||
        rules_add_json(&state->unsaved, &(json_document){.text = ""}, added, false, err) < 0)
        return -1;
    state->unsaved.items->origin = ch_copy(option->name);
    if (simulate_run(host, err) < 0 || tell_proxies(host, added, &told, err) < 0)
        return -1;
    if (!told)
        return ch_fail(err,
                       "no sandbox of this project is running with Airlock; to allow %s for "
                       "later runs, use --allow-host",
                       place);
    host->say(host, CH_LEVEL_INFO, "%s is allowed in %zu running %s, and was not saved.", place,
              told, told == 1 ? "sandbox" : "sandboxes");
    return 0;
}

int command_allow(const ch_host *host, CH_UNUSED const ch_option *option, const char *argument,
                  ch_error *err)
{
    const airlock *state = host->state;
    CH_AUTO_JSON cJSON *added = NULL;
    CH_AUTO char *place = NULL;
    if (read_host(argument, &added, &place, err) < 0)
        return -1;
    allowance change = {.rule = added};
    size_t told = 0;
    if (rules_file_change(host, &network_rules_file, CH_LAYER_LOCAL, add_rule, &change, err) < 0)
        return -1;
    if (simulate_run(host, err) < 0)
        return undo(host, &change, err);
    if (tell_proxies(host, added, &told, err) < 0)
        return -1;

    host->say(host, CH_LEVEL_INFO, "%s is allowed in this project, and in %zu running %s.%s", place,
              told, told == 1 ? "sandbox" : "sandboxes",
              state->file.switches.enabled
                  ? ""
                  : " Airlock applies only with --airlock, or after --enable-airlock.");
    return 0;
}
