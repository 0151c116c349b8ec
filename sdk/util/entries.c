#include "util/entries.h"

#include "util/path.h"

int ch_add_variable(const ch_host *host, ch_plan *plan, const char *name, const char *value,
                    ch_error *err)
{
    return CH_ADD(host, plan, err, ch_variable, .name = name, .value = value);
}

ch_network_mode ch_network_of(const ch_host *host, const ch_plan *plan)
{
    const ch_network *network = CH_FIRST(ch_network, host, plan);
    return network ? network->mode : CH_NETWORK_OPEN;
}

const ch_image *ch_image_of(const ch_host *host, const ch_plan *plan)
{
    bool takes_images = host->runtime(host)->runtime->can & CH_CAN_IMAGES;
    return takes_images ? CH_FIRST(ch_image, host, plan) : NULL;
}

const ch_mount *ch_mount_holding(const ch_host *host, const ch_plan *plan, const char *path)
{
    const ch_mount *deepest = NULL;
    CH_EACH (ch_mount, mount, host, plan)
        if (ch_path_below(path, mount->target) &&
            (!deepest || strlen(mount->target) > strlen(deepest->target)))
            deepest = mount;
    return deepest;
}

const char *ch_setting_text(const ch_host *host, const char *name)
{
    const ch_value *value = host->value(host, name);
    return value ? value->text : NULL;
}

bool ch_setting_on(const ch_host *host, const char *name)
{
    const ch_value *value = host->value(host, name);
    return value && value->number;
}
