/* Which presets a run has, and their part in its life cycle. */
#include "../airlock.h"

#include "common/image/default.h"
#include "util/entries.h"
#include "util/text.h"

int presets_check_flag(CH_UNUSED const ch_host *host, const char *value, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_strvec_split(&names, value, ",");
    CH_EACH_STRING (name, names.count ? ch_strvec_list(&names) : CH_LIST(""))
        if (preset_check(name, err) < 0)
            return -1;
    return 0;
}

static void choose_presets(const ch_host *host, presets *chosen)
{
    const airlock *state = host->state;
    CH_AUTO_STRVEC ch_strvec given = {0};
    ch_strvec_extend(&given, ch_strvec_list(&state->file.presets));
    CH_EACH_VALUE (value, host, "airlock.presets")
        ch_strvec_split(&given, value->text, ",");
    CH_EACH_STRING (word, ch_strvec_list(&given))
        if (!ch_list_has(ch_strvec_list(&chosen->names), preset_find(word)->name))
            ch_strvec_push(&chosen->names, preset_find(word)->name);
}

/* Chooses the image whose package managers may be asked: the one that the user approved by name. An
 * image that is later built on it holds the project's files, which could name any host. */
static void choose_image(const ch_host *host, const ch_plan *plan, presets *chosen)
{
    const ch_image *image = CH_FIRST(ch_image, host, plan);
    if (!image || (image->entry.flags & CH_ENTRY_PENDING) ||
        ch_equal(image->entry.role, CH_ROLE_DERIVED))
        return;
    const char *usual = ch_default_image(host);
    bool built_in =
        strncmp(image->reference, usual, (size_t)(strrchr(usual, ':') + 1 - usual)) == 0;
    chosen->image = host->keep(host, "%s", image->reference);
    chosen->image_is_projects = image->entry.layer == CH_LAYER_LOCAL && !built_in;
}

static int apply_all(const ch_host *host, ch_plan *plan, presets *chosen, ch_error *err)
{
    chosen->credentials = cJSON_CreateArray();
    CH_EACH_STRING (name, ch_strvec_list(&chosen->names)) {
        CH_CLEANUP(preset_answers_free) preset_answers answers = {0};
        if (preset_ask(host, chosen, preset_find(name), &answers, err) < 0 ||
            preset_apply(host, plan, preset_find(name), &answers, err) < 0) {
            ch_error_prefix(err, "the preset %s", name);
            return ch_fail_adding(err, "\nLeave the preset out, and allow the registry with "
                                       "copilot_here --allow-host HOST");
        }
    }
    return 0;
}

int presets_adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    airlock *state = host->state;
    presets *chosen = &state->presets;
    presets_free(chosen);
    choose_presets(host, chosen);
    if (!chosen->names.count)
        return 0;
    choose_image(host, plan, chosen);
    CH_AUTO char *names = ch_list_join(ch_strvec_list(&chosen->names), ", ");
    CH_AUTO char *note = ch_format("Airlock allows fetching packages for: %s", names);
    if (CH_ADD(host, plan, err, ch_note, .text = note) < 0)
        return -1;
    return state->simulating || host->request->dry_run ? apply_all(host, plan, chosen, err) : 0;
}

int presets_prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    presets *chosen = &((airlock *)host->state)->presets;
    if (!chosen->names.count || chosen->credentials)
        return 0;
    return apply_all(host, plan, chosen, err) < 0 ? -1 : environment_update_gate(host, plan, err);
}

int presets_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err)
{
    const airlock *state = host->state;
    CH_EACH (ch_gate, gate, host, host->plan_of(sandbox)) {
        if (!ch_equal(gate->entry.role, ROLE_REGISTRY))
            continue;
        CH_AUTO_FD int listener = -1;
        CH_AUTO_JSON cJSON *order = cJSON_CreateObject();
        cJSON_AddStringToObject(order, "destination", gate->destinations[0]);
        if (host->listen(host, sandbox, gate, &listener, err) < 0 ||
            message_send(state->channel, MESSAGE_LISTEN, order, listener, err) < 0)
            return ch_fail_within(err, "%s", gate->entry.origin);
    }
    return 0;
}

void presets_free(presets *chosen)
{
    ch_strvec_free(&chosen->names);
    json_delete(&chosen->credentials);
    *chosen = (presets){0};
}
