/* Tells the guest to run a command, and asks it whether the commands have ended. */
#include "private.h"

static void end_field(ch_strbuf *fields)
{
    ch_strbuf_add(fields, "", 1);
}

static void add_field(ch_strbuf *fields, enum wire_field kind, const char *text)
{
    ch_strbuf_printf(fields, "%c%s", kind, text);
    end_field(fields);
}

static void add_variable(ch_strbuf *fields, const ch_variable *variable)
{
    ch_strbuf_printf(fields, "%c%s", WIRE_VARIABLE + (int)variable->join, variable->name);
    if (variable->value)
        ch_strbuf_printf(fields, "=%s", variable->value);
    end_field(fields);
}

static int send_sockets(struct link *link, const struct link_command *command)
{
    for (uint32_t i = 0; i < WIRE_SOCKET_COUNT; i++) {
        struct wire_header order = {WIRE_STREAM, link_new_id(link), i};
        if (command->sockets[i] >= 0 && link_tell(link, &order, NULL, command->sockets[i]) < 0)
            return -1;
    }
    return 0;
}

int link_run(struct link *link, const struct link_command *command, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf fields = {0};
    CH_EACH_STRING (word, command->argv)
        add_field(&fields, WIRE_ARGUMENT, word);
    /* Two passes: first the variables that set a value, then those that prepend or append to
     * one. */
    for (int joining = 0; joining <= 1; joining++)
        for (size_t i = 0; i < command->variable_count; i++)
            if ((command->variables[i].join > CH_JOIN_IF_UNSET) == joining)
                add_variable(&fields, &command->variables[i]);
    if (command->folder)
        add_field(&fields, WIRE_FOLDER, command->folder);
    if (fields.length > WIRE_ORDER_LIMIT)
        return ch_fail(err, "the command and its variables are larger than the limit of %d bytes",
                       WIRE_ORDER_LIMIT);
    uint32_t flags =
        (command->main ? WIRE_RUN_MAIN : 0) | (command->terminal ? WIRE_RUN_TERMINAL : 0);
    struct wire_header order = {WIRE_RUN, command->size, flags, (uint32_t)fields.length};
    if (send_sockets(link, command) < 0 || link_tell(link, &order, fields.data, -1) < 0)
        return ch_fail_errno(err, "cannot send the command to the sandbox");
    return 0;
}

bool link_is_idle(struct link *link)
{
    return link_ask(link, &(struct wire_header){WIRE_IS_IDLE, link_new_id(link)}, NULL, NULL) == 0;
}
