#include "util/options.h"

#include "util/text.h"

const ch_option **ch_listed_options(const ch_host *host)
{
    CH_AUTO_STRVEC ch_strvec groups = {0};
    size_t count = 0;
    for (const ch_option *option = NULL; (option = host->next_option(host, option)); count++)
        if (!ch_equal(option->group, CH_PROGRAM_GROUP) &&
            !ch_list_has(ch_strvec_list(&groups), option->group))
            ch_strvec_push(&groups, option->group);
    ch_strvec_push(&groups, CH_PROGRAM_GROUP);
    const ch_option **listed = ch_alloc((count + 1) * sizeof(void *));
    count = 0;
    CH_EACH_STRING (group, ch_strvec_list(&groups))
        for (const ch_option *option = NULL; (option = host->next_option(host, option));)
            if (ch_equal(option->group, group) && !(option->flags & CH_OPTION_HIDDEN))
                listed[count++] = option;
    return listed;
}

char *ch_option_argument(const ch_option *option)
{
    if (!option->argument)
        return ch_alloc(1);
    if (option->flags & CH_OPTION_ONLY_ATTACHED)
        return ch_format("[=%s]", option->argument);
    return ch_format(option->flags & CH_OPTION_OPTIONAL ? " [%s]" : " %s", option->argument);
}
