/* Runs kubectl, and records which cluster a sandbox is in. Every request goes through kubectl, so
 * the user's contexts and credential plugins apply. */
#include "kubernetes.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <ctype.h>

#define RECORD "kubernetes.json"
#define CONTEXT_KEY "\ncurrent-context: "

enum {
    RECORD_VERSION = 1,
    KUBECONFIG_LIMIT = 16 << 20,
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* Starting kubectl is slow, so this reads current-context directly from the first kubeconfig file.
 * It returns "", and the caller asks kubectl, unless the value is a simple one on a line of its
 * own. It also returns "" if kubectl is a symlink to another program, such as k3s, which has its
 * own configuration files. */
static const char *read_current_context(const ch_host *host, const char *kubeconfig)
{
    CH_AUTO char *program = ch_find_program("kubectl");
    CH_AUTO char *real = program ? realpath(program, NULL) : NULL;
    CH_AUTO char *path = *kubeconfig ? ch_copy_n(kubeconfig, strcspn(kubeconfig, ":"))
                                     : ch_path_join(host->paths->home, ".kube/config");
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (!real || !ch_equal(ch_path_name(real), "kubectl") || *path != '/' ||
        ch_read_file(path, KUBECONFIG_LIMIT, &text, &(ch_error){0}) <= 0)
        return "";
    const char *line = strstr(ch_strbuf_text(&text), CONTEXT_KEY);
    if (!line || strstr(line + 1, CONTEXT_KEY))
        return "";
    const char *name = line + strlen(CONTEXT_KEY);
    const char *end = name;
    while (isalnum((unsigned char)*end) || (*end && strchr("-_.:/@", *end)))
        end++;
    bool plain = *end == '\n' && !isspace((unsigned char)end[1]) && !ch_skip_prefix(name, "null");
    return plain ? host->keep(host, "%.*s", (int)(end - name), name) : "";
}

static int ask_for_context(const ch_host *host, struct cluster *cluster, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf name = {0};
    ch_process process = kubectl_process(host, cluster, CH_LIST("config", "current-context"));
    if (ch_run(&process, CALL_SECONDS, &name, err) != 0 || !name.length)
        return ch_fail(err, "kubectl has no current context; choose one with `kubectl config "
                            "use-context`, or set kubernetes.context");
    cluster->context = host->keep(host, "%s", ch_trim(name.data));
    return 0;
}

int cluster_choose(const ch_host *host, struct cluster *cluster, ch_error *err)
{
    struct cluster *chosen = &((struct kubernetes *)host->state)->chosen;
    if (!chosen->context)
        *chosen = (struct cluster){host->keep(host, "%s", or_empty(getenv("KUBECONFIG"))),
                                   or_empty(ch_setting_text(host, "kubernetes.context")),
                                   or_empty(ch_setting_text(host, "kubernetes.namespace")), ""};
    /* Inside a cluster kubectl needs no context. */
    if (!*chosen->context && !ch_getenv("KUBERNETES_SERVICE_HOST")) {
        chosen->context = read_current_context(host, chosen->kubeconfig);
        if (!*chosen->context && ask_for_context(host, chosen, err) < 0)
            return -1;
    }
    *cluster = *chosen;
    return 0;
}

int cluster_load(const ch_host *host, const char *folder, struct cluster *cluster, ch_error *err)
{
    CH_AUTO char *path = ch_path_join(folder, RECORD);
    if (!ch_exists(path))
        return 0;
    ENGINE_JSON cJSON *record = engine_read_json(path);
    const cJSON *version = engine_member(record, "version");
    if (!cJSON_IsNumber(version) || version->valueint != RECORD_VERSION)
        return ch_fail(err, "%s was not written by this version of copilot_here", path);
    *cluster = (struct cluster){host->keep(host, "%s", engine_text(record, "kubeconfig")),
                                host->keep(host, "%s", engine_text(record, "context")),
                                host->keep(host, "%s", engine_text(record, "namespace")),
                                host->keep(host, "%s", engine_text(record, "claim"))};
    return 1;
}

int cluster_of(const ch_host *host, const ch_place *place, struct cluster *cluster, ch_error *err)
{
    int found = cluster_load(host, place->folder, cluster, err);
    return found > 0 ? 0 : found < 0 ? -1 : ch_fail(err, "the run %s has no pod", place->id);
}

int cluster_save(const char *folder, const struct cluster *cluster, ch_error *err)
{
    ENGINE_JSON cJSON *record = cJSON_CreateObject();
    cJSON_AddNumberToObject(record, "version", RECORD_VERSION);
    cJSON_AddStringToObject(record, "kubeconfig", cluster->kubeconfig);
    cJSON_AddStringToObject(record, "context", cluster->context);
    cJSON_AddStringToObject(record, "namespace", cluster->namespace);
    cJSON_AddStringToObject(record, "claim", cluster->claim);
    CH_AUTO char *text = cJSON_Print(record);
    CH_AUTO char *path = ch_path_join(folder, RECORD);
    return ch_write_file(path, text, 0600, *cluster->claim, err);
}

void cluster_forget(const char *folder)
{
    CH_AUTO char *path = ch_path_join(folder, RECORD);
    (void)unlink(path);
}

/* Takes ownership of the list until the plugin is released. The returned pointer stays valid when
 * state->lists is reallocated. */
static const char *const *keep_list(const ch_host *host, ch_strvec *list)
{
    struct kubernetes *state = host->state;
    state->lists = ch_resize(state->lists, state->list_count + 1, sizeof *state->lists);
    state->lists[state->list_count++] = *list;
    return ch_strvec_list(list);
}

ch_process kubectl_process(const ch_host *host, const struct cluster *cluster,
                           const char *const *words)
{
    ch_strvec argv = {0};
    ch_strvec env = {0};
    char *program = ch_find_program("kubectl");
    ch_strvec_adopt(&argv, program ? program : ch_copy("kubectl"));
    if (*cluster->context)
        ch_strvec_pushf(&argv, "--context=%s", cluster->context);
    if (*cluster->namespace)
        ch_strvec_pushf(&argv, "--namespace=%s", cluster->namespace);
    ch_strvec_extend(&argv, words);
    ch_strvec_pushf(&env, "KUBECONFIG%s%s", *cluster->kubeconfig ? "=" : "", cluster->kubeconfig);
    return (ch_process){.argv = keep_list(host, &argv), .env = keep_list(host, &env)};
}

ch_process kubectl_exec(const ch_host *host, const struct cluster *cluster, const ch_place *place,
                        const char *container, const char *const *command)
{
    CH_AUTO_STRVEC ch_strvec words = {0};
    ch_strvec_push(&words, "exec", "--stdin", "--container", container, pod_name(host, place),
                   "--");
    ch_strvec_extend(&words, command);
    ch_process process = kubectl_process(host, cluster, ch_strvec_list(&words));
    process.own_session = true;
    return process;
}

/* kubectl logs each attempt to reach the cluster, and then says what went wrong. This removes the
 * log lines, which name a Go source file, from the error. */
static int fail_without_log_lines(ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec lines = {0};
    CH_AUTO_STRVEC ch_strvec kept = {0};
    ch_strvec_split(&lines, err->message, "\n");
    CH_EACH_STRING (line, ch_strvec_list(&lines))
        if (!strstr(line, ".go:"))
            ch_strvec_push(&kept, line);
    CH_AUTO char *text = ch_list_join(ch_strvec_list(kept.count ? &kept : &lines), "; ");
    return ch_fail(err, "%s", text);
}

int kubectl_call(const ch_host *host, const struct cluster *cluster, const char *const *words,
                 cJSON **answer, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf output = {0};
    ch_process process = kubectl_process(host, cluster, words);
    if (ch_run(&process, CALL_SECONDS, &output, err) != 0)
        return fail_without_log_lines(err);
    if (answer && !(*answer = cJSON_Parse(output.data)) && output.length)
        return ch_fail(err, "kubectl did not answer with JSON, but with: %.200s", output.data);
    return 0;
}

int kubectl_create(const ch_host *host, const struct cluster *cluster, const ch_place *place,
                   const cJSON *object, cJSON **created, ch_error *err)
{
    CH_AUTO char *text = cJSON_PrintUnformatted(object);
    CH_AUTO char *path = ch_path_join(place->folder, "object.json");
    if (ch_write_file(path, text, 0600, false, err) < 0)
        return -1;
    /* The server checks the object. kubectl's own check would first download its schemas. */
    if (kubectl_call(host, cluster,
                     CH_LIST("create", "--validate=false", "--output=json", "--filename", path),
                     created, err) == 0)
        return 0;
    ch_error_prefix(err, "Kubernetes did not create the %s", engine_text(object, "kind"));
    return ch_fail_adding(err, "\nTo check the cluster and your rights there, run: copilot_here "
                               "--runtime kubernetes --doctor");
}

const char *pod_name(const ch_host *host, const ch_place *place)
{
    return host->keep(host, "copilot-here-%s", place->id);
}
