/* Expands the ${...} variables of devcontainer.json, and adds its environment to the plan. */
#include "variables.h"

#include "common/store/side.h"
#include "util/digest.h"
#include "util/entries.h"
#include "util/path.h"
#include "util/text.h"

#define IMAGE_VARIABLE_PREFIX "${containerEnv:"

/* "NAME" or "NAME:DEFAULT", if the expression reads a variable of the host. */
static const char *local_name(const char *expression)
{
    const char *name = ch_skip_prefix(expression, "localEnv:");
    return name ? name : ch_skip_prefix(expression, "env:");
}

static const char *member_text(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
}

/* Gives NULL if the expression is not known. */
static const char *value_of(const ch_host *host, const struct config *config,
                            const char *expression)
{
    const char *current = host->paths->current;
    const char *local = local_name(expression);
    const char *wanted = local ? local : ch_skip_prefix(expression, "containerEnv:");
    if (wanted) {
        CH_AUTO char *name = ch_copy_n(wanted, strcspn(wanted, ":"));
        const char *value = local ? getenv(name) : member_text(config->image_environment, name);
        const char *fallback = strchr(wanted, ':');
        return value ? value : fallback ? fallback + 1 : "";
    }
    CH_AUTO char *digest = ch_digest(config->path, strlen(config->path));
    const char *const values[][2] = {
        {"localWorkspaceFolder", current},
        {"localWorkspaceFolderBasename", ch_path_name(current)},
        {"containerWorkspaceFolder", host->sandbox_path(host, current)},
        {"containerWorkspaceFolderBasename", ch_path_name(current)},
        {"devcontainerId", host->keep(host, "%.32s", digest)},
    };
    for (size_t i = 0; i < CH_COUNT(values); i++)
        if (ch_equal(expression, values[i][0]))
            return values[i][1];
    return NULL;
}

/* Gives the expression of the next variable, or NULL, and leaves `start` at its "${". */
static char *next_expression(const char *text, const char **start)
{
    *start = strstr(text, "${");
    const char *end = *start ? strchr(*start, '}') : NULL;
    return end ? ch_copy_n(*start + 2, (size_t)(end - *start) - 2) : NULL;
}

const char *variables_expand(const ch_host *host, const struct config *config, const char *text)
{
    CH_AUTO_STRBUF ch_strbuf result = {0};
    for (;;) {
        const char *start;
        CH_AUTO char *expression = next_expression(text, &start);
        if (!expression)
            return host->keep(host, "%s%s", ch_strbuf_text(&result), text);
        const char *value = value_of(host, config, expression);
        const char *end = start + strlen(expression) + strlen("${}");
        /* An unknown variable is copied as it is written. */
        ch_strbuf_add(&result, text, (size_t)((value ? start : end) - text));
        ch_strbuf_puts(&result, value ? value : "");
        text = end;
    }
}

const char *variables_text(const ch_host *host, const struct config *config, const cJSON *item)
{
    if (cJSON_IsString(item))
        return variables_expand(host, config, item->valuestring);
    CH_AUTO char *text = cJSON_IsNumber(item) || cJSON_IsBool(item) ? cJSON_Print(item) : NULL;
    return text ? host->keep(host, "%s", text) : NULL;
}

void variables_list_local(const cJSON *item, ch_strvec *names)
{
    for (const char *text = cJSON_GetStringValue(item); text;) {
        const char *start;
        CH_AUTO char *expression = next_expression(text, &start);
        const char *local = expression ? local_name(expression) : NULL;
        CH_AUTO char *name = local ? ch_copy_n(local, strcspn(local, ":")) : NULL;
        if (name && !ch_list_has(ch_strvec_list(names), name))
            ch_strvec_push(names, name);
        /* A mount's string is split before it is expanded, so any "${" may start a variable. */
        text = expression ? start + 2 : NULL;
    }
    JSON_EACH (child, item)
        variables_list_local(child, names);
}

static bool needs_image(const cJSON *item)
{
    return cJSON_IsString(item) && strstr(item->valuestring, IMAGE_VARIABLE_PREFIX);
}

int variables_read_image(const ch_host *host, struct config *config, const char *image,
                         ch_error *err)
{
    CH_AUTO char *whole = cJSON_PrintUnformatted(config->json);
    if (!strstr(whole, IMAGE_VARIABLE_PREFIX))
        return 0;
    ch_plan *side;
    CH_AUTO_STRBUF ch_strbuf output = {0};
    if (side_plan(host, image, CH_LIST("cat", "/proc/self/environ"), &side, err) < 0 ||
        side_run(host, side, false, &output, err) < 0)
        return ch_fail_within(err, "cannot read the variables of %s", image);
    config->image_environment = cJSON_CreateObject();
    for (size_t at = 0; at < output.length; at += strlen(output.data + at) + 1) {
        const char *value = strchr(output.data + at, '=');
        CH_AUTO char *name = ch_copy_n(output.data + at, strcspn(output.data + at, "="));
        cJSON_AddStringToObject(config->image_environment, name, value ? value + 1 : "");
    }
    JSON_EACH (item, cJSON_GetObjectItem(config->json, "containerEnv")) {
        const char *value = variables_text(host, config, item);
        cJSON_DeleteItemFromObjectCaseSensitive(config->image_environment, item->string);
        cJSON_AddStringToObject(config->image_environment, item->string, value ? value : "");
    }
    return 0;
}

int variables_add(const ch_host *host, ch_plan *plan, const struct config *config, bool of_image,
                  ch_error *err)
{
    const cJSON *remote = cJSON_GetObjectItem(config->json, "remoteEnv");
    const cJSON *objects[] = {cJSON_GetObjectItem(config->json, "containerEnv"), remote};
    for (size_t i = 0; i < CH_COUNT(objects); i++)
        JSON_EACH (item, objects[i]) {
            bool overridden =
                objects[i] != remote && cJSON_GetObjectItemCaseSensitive(remote, item->string);
            if (overridden || needs_image(item) != of_image)
                continue;
            CH_AUTO_STRVEC ch_strvec local = {0};
            variables_list_local(item, &local);
            if (CH_ADD(host, plan, err, ch_variable, .entry.layer = CH_LAYER_LOCAL,
                       .entry.origin = config->path, .name = item->string,
                       .value = variables_text(host, config, item),
                       .sensitive = local.count || of_image) < 0)
                return -1;
        }
    return 0;
}
