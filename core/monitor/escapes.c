#include "escapes.h"

enum state {
    IN_TEXT,
    AFTER_ESCAPE,
    IN_CONTROL_SEQUENCE,
    IN_STRING, /* a title, a hyperlink, a clipboard's content and the like */
};

enum {
    ESCAPE = 0x1b,
    CURSOR_SHOWN = 25, /* the one mode of the table that is usually on */
};

/* The alternate screen, cursor keys, the cursor, mouse reports, focus reports, bracketed paste and
 * reports of the colour scheme. Stored logs use these indexes, so only add at the end. */
static const unsigned long private_modes[] = {1049, 1,    CURSOR_SHOWN, 1000, 1002,
                                              1003, 1006, 1004,         2004, 2031};

/* `numbers` starts at the "?" of a sequence such as ESC [ ? 1000 ; 1006 h. */
static void set_private_modes(struct terminal_modes *modes, char *numbers, bool on)
{
    do {
        unsigned long number = strtoul(numbers + 1, &numbers, 10);
        for (size_t i = 0; i < CH_COUNT(private_modes); i++) {
            if (private_modes[i] != number)
                continue;
            bool unusual = on != (number == CURSOR_SHOWN);
            modes->switches = (modes->switches & ~(1U << i)) | ((uint32_t)unusual << i);
        }
    } while (*numbers == ';');
}

/* Notes the modes that a complete control sequence (ESC [ ... `last`) sets: private modes, kitty's
 * keyboard protocol or xterm's modifyOtherKeys. Gives true if the sequence only draws, which means
 * that it moves the cursor, erases, scrolls or sets colours. */
static bool take_control_sequence(struct escapes *escapes, char last)
{
    char *body = escapes->sequence + 2;
    if (body[0] == '?' && (last == 'h' || last == 'l')) {
        set_private_modes(&escapes->modes, body, last == 'h');
    } else if (last == 'u' && body[0] && strchr("<=>", body[0])) {
        escapes->modes.keyboard = body[0] == '<' ? 0 : (uint16_t)strtoul(body + 1, NULL, 10);
    } else if (last == 'm' && body[0] == '>' && body[1] == '4') {
        escapes->modes.modified_keys = body[2] == ';' ? (uint16_t)strtoul(body + 3, NULL, 10) : 0;
    } else {
        bool plain = body[strspn(body, "0123456789;:")] == last;
        return plain && strchr("@ABCDEFGHIJKLMPSTXZ`abdefmrsu", last);
    }
    return false;
}

static void remember(struct escapes *escapes, char byte)
{
    if (escapes->length < sizeof escapes->sequence - 1)
        escapes->sequence[escapes->length++] = byte;
    escapes->sequence[escapes->length] = '\0';
}

/* Takes a byte that is part of a sequence. Gives true if it ends one that only draws. */
static bool take_byte(struct escapes *escapes, char byte)
{
    if (byte == ESCAPE) {
        escapes->state = AFTER_ESCAPE;
        escapes->length = 0;
        remember(escapes, byte);
        return false;
    }
    if (escapes->state == IN_STRING) {
        escapes->state = byte == '\a' ? IN_TEXT : IN_STRING;
        return false;
    }
    remember(escapes, byte);
    bool control_sequence = escapes->state == IN_CONTROL_SEQUENCE;
    /* A parameter or intermediate byte: the sequence goes on. */
    if (byte >= ' ' && byte < (control_sequence ? '@' : '0'))
        return false;
    escapes->state = IN_TEXT;
    if (byte < ' ')
        return false;
    if (control_sequence)
        return take_control_sequence(escapes, byte);
    if (escapes->length == 2 && strchr("[]P_^X", byte))
        escapes->state = byte == '[' ? IN_CONTROL_SEQUENCE : IN_STRING;
    /* These save, restore or move the cursor, or choose a character set. */
    return escapes->length == 2 ? strchr("78DEM", byte) != NULL : escapes->sequence[1] == '(';
}

void escapes_follow(struct escapes *escapes, const char *bytes, size_t length)
{
    const char *end = bytes + length;
    for (const char *at = bytes; at < end; at++) {
        if (escapes->state == IN_TEXT && !(at = memchr(at, ESCAPE, (size_t)(end - at))))
            return;
        (void)take_byte(escapes, *at);
    }
}

static bool is_kept(unsigned char byte, enum escapes_filter filter)
{
    if (byte == '\r' || byte == '\b')
        return filter == ESCAPES_KEEP_DRAWING;
    return byte >= ' ' || byte == '\n' || byte == '\t';
}

static void take_for_drawing(struct escapes *escapes, char byte, ch_strbuf *kept)
{
    struct terminal_modes before = escapes->modes;
    if (take_byte(escapes, byte))
        ch_strbuf_add(kept, escapes->sequence, escapes->length);
    escapes_switch(&before, &escapes->modes, kept);
}

void escapes_filter(struct escapes *escapes, const char *bytes, size_t length,
                    enum escapes_filter filter, ch_strbuf *kept)
{
    for (const char *at = bytes; at < bytes + length; at++) {
        if (escapes->state == IN_TEXT && *at != ESCAPE)
            ch_strbuf_add(kept, at, is_kept((unsigned char)*at, filter) ? 1 : 0);
        else if (filter == ESCAPES_KEEP_DRAWING)
            take_for_drawing(escapes, *at, kept);
        else
            (void)take_byte(escapes, *at);
    }
}

void escapes_switch(const struct terminal_modes *from, const struct terminal_modes *to,
                    ch_strbuf *sequences)
{
    /* The alternate screen has its own keyboard mode. So the old mode is switched off before the
     * screen changes, and the new one is switched on afterwards. */
    if (from->keyboard && from->keyboard != to->keyboard)
        ch_strbuf_puts(sequences, "\033[<u");
    for (size_t i = 0; i < CH_COUNT(private_modes); i++) {
        bool unusual = to->switches & (1U << i);
        bool on = unusual != (private_modes[i] == CURSOR_SHOWN);
        if ((from->switches ^ to->switches) & (1U << i))
            ch_strbuf_printf(sequences, "\033[?%lu%c", private_modes[i], on ? 'h' : 'l');
    }
    if (to->keyboard && from->keyboard != to->keyboard)
        ch_strbuf_printf(sequences, "\033[>%uu", to->keyboard);
    if (from->modified_keys != to->modified_keys)
        ch_strbuf_printf(sequences, "\033[>4;%um", to->modified_keys);
}
