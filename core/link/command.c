/* Orders about the command. */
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

int link_run(struct link *link, const struct link_command *command, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf fields = {0};
    CH_EACH_STRING (word, command->argv)
        add_field(&fields, WIRE_ARGUMENT, word);
    for (size_t i = 0; i < command->variable_count; i++)
        add_variable(&fields, command->variables[i]);
    if (command->folder)
        add_field(&fields, WIRE_FOLDER, command->folder);
    if (fields.length > WIRE_ORDER_LIMIT)
        return ch_fail(err, "the command and its variables are larger than the limit of %d bytes",
                       WIRE_ORDER_LIMIT);
    struct wire_header order = {.type = WIRE_RUN, .length = (uint32_t)fields.length};
    if (link_tell(link, &order, fields.data, -1) < 0)
        return ch_fail_errno(err, "cannot send the command to the sandbox");
    return 0;
}

int link_signal(struct link *link, int number, ch_error *err)
{
    struct wire_header order = {.type = WIRE_SIGNAL, .number = wire_from_signal(number)};
    if (!order.number)
        return ch_fail(err, "signal %d is not one that is passed to the sandbox", number);
    if (link_tell(link, &order, NULL, -1) < 0)
        return ch_fail_errno(err, "cannot send a signal to the sandbox");
    return 0;
}
