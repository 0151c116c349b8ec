/* Reads network.json, and finds the copy that applies. */
#include "airlock.h"

#include "util/path.h"
#include "util/text.h"

static const json_field fields[] = {
    RULES_FILE_FIELDS,
    {"allowed_rules", JSON_ARRAY, "allowed_hosts"},
    {"denied_rules", JSON_ARRAY, "denied_hosts"},
    {"github_read_only", JSON_BOOLEAN},
    {"github_origin_only", JSON_BOOLEAN},
    {"presets", JSON_STRINGS, "allowed_presets"},
    {"rules", JSON_ANY},
    {"$schema", JSON_STRING},
    {0},
};

static int read_presets(const json_document *document, ch_strvec *names, ch_error *err)
{
    JSON_EACH (item, cJSON_GetObjectItem(document->root, "presets")) {
        if (preset_check(item->valuestring, err) < 0)
            return ch_fail_within(err, "line %d", json_line(document, item));
        ch_strvec_push(names, preset_find(item->valuestring)->name);
    }
    return 0;
}

int network_file_read(const ch_source *source, network_file *file, ch_error *err)
{
    CH_AUTO_DOCUMENT json_document document = {0};
    file->source = source;
    if (rules_file_parse(source->text, fields, &document, &file->switches, err) < 0 ||
        read_presets(&document, &file->presets, err) < 0 ||
        rules_read(&file->rules, &document, document.root, err) < 0)
        return ch_fail_within(err, "%s", source->path);
    if (source->layer > CH_LAYER_GLOBAL && file->rules.count > PROJECT_RULE_LIMIT)
        return ch_fail(err,
                       "%s: it has %zu rules, and the limit for a project is %d; use wildcards, "
                       "or move some to the global file",
                       source->path, file->rules.count, PROJECT_RULE_LIMIT);
    file->github_read_only = json_boolean(document.root, "github_read_only", false);
    file->github_origin_only = json_boolean(document.root, "github_origin_only", false);
    file->has_old_rules = cJSON_HasObjectItem(document.root, "rules");
    for (size_t i = 0; i < file->rules.count; i++) {
        file->rules.items[i].origin = ch_copy(source->path);
        file->rules.items[i].layer = source->layer;
    }
    return 0;
}

bool network_file_enforces(const network_file *file)
{
    return file->switches.enabled && !file->switches.monitor;
}

const rule *network_file_replacer(const network_file *file, const char *host)
{
    EACH_RULE (item, &file->rules)
        if (!item->deny && !item->extends && ch_equal(item->host, host))
            return item;
    return NULL;
}

/* Whether `source` is global, or in a folder above that of `ceiling`. This compares folders and not
 * layers, so the result is the same whichever folder the user is in. */
static bool is_outranked_by(const ch_source *source, const ch_source *ceiling)
{
    if (!ceiling || source->layer <= CH_LAYER_GLOBAL)
        return true;
    const char *rest = ch_path_below(ceiling->base, source->base);
    return rest && *rest;
}

/* A parent folder's file can only turn Airlock on, or keep it as strict as it was. */
static bool takes_over(const network_file *file, const network_file *chosen)
{
    return file->source->layer != CH_LAYER_PARENT || network_file_enforces(file) ||
           (file->switches.enabled && !network_file_enforces(chosen));
}

int network_file_choose(const ch_host *host, const ch_source *ceiling, bool unapproved,
                        network_file *chosen, ch_error *err)
{
    network_file_free(chosen);
    chosen->switches.inherit = true;
    for (const ch_source *source = NULL;
         (source = host->next_source(host, NETWORK_FILE, unapproved, source));) {
        AUTO_FILE network_file file = {0};
        if (!is_outranked_by(source, ceiling))
            continue;
        if (network_file_read(source, &file, err) < 0)
            return -1;
        if (takes_over(&file, chosen)) {
            network_file before = *chosen;
            *chosen = file;
            file = before;
        }
    }
    return 0;
}

void network_file_free(network_file *file)
{
    rules_free(&file->rules);
    ch_strvec_free(&file->presets);
    *file = (network_file){0};
}
