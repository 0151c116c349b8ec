#include "owner.h"

#include "util/text.h"

#include <ctype.h>
#include <strings.h>

const struct kind container_kind = {"container", "/containers/", "/json", "Id"};
const struct kind network_kind = {"network", "/networks/", "", "Id"};
const struct kind volume_kind = {"volume", "/volumes/", "", "Name"};

const char *label_of(const cJSON *details, const char *label)
{
    const char *text = TEXT(details, "Config", "Labels", label);
    return *text ? text : TEXT(details, "Labels", label);
}

bool is_own(const struct session *session, const cJSON *details)
{
    return ch_equal(label_of(details, LABEL_OWNER), session->id);
}

static bool is_name(const char *name)
{
    CH_AUTO char *encoded = query_encode(name);
    return isalnum((unsigned char)*name) && ch_equal(encoded, name);
}

const struct fact *find_own(struct review *review, const struct kind *kind, const char *name)
{
    if (!is_name(name)) {
        malformed(review, "\"%s\" is not the name of a %s", name, kind->noun);
        return NULL;
    }
    const struct fact *fact =
        ask_engine(review, "GET", NULL, "%s%s%s", kind->prefix, name, kind->suffix);
    if (!fact || fact->status == 404 ||
        (fact->status == 200 && is_own(review->session, fact->json)))
        return fact;
    if (fact->status == 200)
        refuse(review, "the %s %s was not created by this sandbox", kind->noun, name);
    else
        pass_engine_error(review, fact);
    return NULL;
}

const cJSON *need_own(struct review *review, const struct kind *kind, const char *name)
{
    const struct fact *fact = find_own(review, kind, name);
    if (fact && fact->status == 200)
        return fact->json;
    if (fact)
        pass_engine_error(review, fact);
    return NULL;
}

void set_run_label(const struct session *session, cJSON *labels, const char *label)
{
    for (cJSON *item = labels->child, *next; item; item = next) {
        next = item->next;
        if (strncasecmp(item->string, LABEL_PREFIX, strlen(LABEL_PREFIX)) == 0)
            cJSON_Delete(cJSON_DetachItemViaPointer(labels, item));
    }
    cJSON_AddStringToObject(labels, label, session->id);
}

/* Clients write a filter's values as an array, or as the keys of an object. */
static int add_filter(struct review *review, cJSON *filters, const cJSON *filter)
{
    if (!cJSON_IsArray(filter) && !cJSON_IsObject(filter))
        return malformed(review, "the filter %s must be a list", filter->string);
    if (filter->string[strspn(filter->string, "abcdefghijklmnopqrstuvwxyz-!")])
        return malformed(review, "there is no filter %s", filter->string);
    if (!filter->child)
        return 0;
    cJSON *values = cJSON_AddObjectToObject(filters, filter->string);
    JSON_EACH (value, filter)
        cJSON_AddTrueToObject(values, value->string ? value->string : text_of(value));
    return 0;
}

int filter_by(struct review *review, const char *label)
{
    const char *text = target_get(&review->target, "filters");
    CH_AUTO_DOCUMENT json_document given = {0};
    ch_error err;
    if (*text && (json_parse(text, strlen(text), &given, &err) < 0 || !cJSON_IsObject(given.root)))
        return malformed(review, "the filters must be a JSON object");
    CH_AUTO_JSON cJSON *filters = cJSON_CreateObject();
    JSON_EACH (filter, given.root)
        if (add_filter(review, filters, filter) < 0)
            return -1;
    /* Podman may match either of two labels and not both. That is safe for a list, which answers.c
     * filters again, but not for pruning. */
    if (review->session->podman && ch_equal(review->method, "POST") && MEMBER(filters, "label"))
        return refuse(review, "on Podman, pruning by label could reach the user's own things");
    if (review->session->podman && ch_equal(review->target.path, "/events"))
        cJSON_DeleteItemFromObjectCaseSensitive(filters, "label");
    cJSON *labels = MEMBER(filters, "label");
    CH_AUTO char *ours = ch_format("%s=%s", label, review->session->id);
    cJSON_AddTrueToObject(labels ? labels : cJSON_AddObjectToObject(filters, "label"), ours);
    CH_AUTO char *narrowed = write_json(filters);
    target_set(&review->target, "filters", narrowed);
    return 0;
}
