/* Removes the containers, networks, volumes and images that carry the run's ID. */
#include "broker.h"
#include "util/text.h"

#include <poll.h>

enum {
    IDLE_PASSES = 20, /* without progress, while the engine finishes what it has begun */
    PAUSE_MS = 250,
    REMOVALS_AT_ONCE = 16,
};

/* In the order of removal: containers go first, since they keep the rest in use. */
static const struct leftover {
    const char *list;
    const char *label;
    const char *prefix;
    const char *query;
} leftovers[] = {
    {"/containers/json", LABEL_OWNER, "/containers/", "?force=1&v=1"},
    {"/containers/json", LABEL_HELPER, "/containers/", "?force=1&v=1"},
    {"/networks", LABEL_OWNER, "/networks/", ""},
    {"/networks", LABEL_HELPER, "/networks/", ""},
    {"/volumes", LABEL_OWNER, "/volumes/", ""},
    {"/volumes", LABEL_HELPER, "/volumes/", ""},
    {"/images/json", LABEL_BUILT, "/images/", "?force=1"},
    {"/images/json", LABEL_HELPER, "/images/", "?force=1"},
};

struct outcome {
    int status;
    cJSON *json;
};

static void on_listed(int status, cJSON *json, void *data)
{
    *(struct outcome *)data = (struct outcome){status, json};
}

static void on_removed(int status, cJSON *json, void *data)
{
    ch_error *err = data;
    if (status >= 400 && status != 404)
        (void)ch_fail(err, "%s", TEXT(json, "message"));
    cJSON_Delete(json);
}

/* Tries to remove all of one kind, and gives how many there were. */
static int remove_kind(struct broker *broker, const struct leftover *kind, ch_error *err)
{
    CH_AUTO char *filters = ch_format("{\"label\":[\"%s=%s\"]}", kind->label, broker->session.id);
    CH_AUTO char *encoded = query_encode(filters);
    CH_AUTO char *target = ch_format("%s?all=1&filters=%s", kind->list, encoded);
    struct outcome listed = {0};
    engine_call(broker, "GET", target, NULL, on_listed, &listed);
    engine_settle(broker);
    CH_AUTO_JSON cJSON *json = listed.json;
    if (listed.status != 200)
        return ch_fail(err, "%s", TEXT(json, "message"));
    int count = 0;
    JSON_EACH (item, cJSON_IsObject(json) ? MEMBER(json, "Volumes") : json) {
        if (!ch_equal(label_of(item, kind->label), broker->session.id))
            continue;
        const char *name = TEXT(item, MEMBER(item, "Id") ? "Id" : "Name");
        CH_AUTO char *path = ch_format("%s%s%s", kind->prefix, name, kind->query);
        engine_call(broker, "DELETE", path, NULL, on_removed, err);
        if (++count % REMOVALS_AT_ONCE == 0)
            engine_settle(broker);
    }
    engine_settle(broker);
    return count;
}

int clean_up(struct broker *broker, ch_error *err)
{
    for (int before = 0, idle = 0; idle < IDLE_PASSES;) {
        int found = 0;
        for (size_t i = 0; i < CH_COUNT(leftovers); i++) {
            int count = remove_kind(broker, &leftovers[i], err);
            if (count < 0)
                return -1;
            found += count;
        }
        if (!found)
            return 0;
        if (before && found >= before) {
            idle++;
            (void)poll(NULL, 0, PAUSE_MS);
        }
        before = found;
    }
    return -1;
}
