/* Settings text: cleaning, reading and changing INI, typed values, and text for a terminal. */
#include "base/keep.h"
#include "settings/ini_text.h"
#include "util/text.h"
#include "util/values.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int take_pair(void *found, const char *section, const char *key, const char *text,
                     CH_UNUSED int line, ch_error *err)
{
    for (ch_type type = CH_TEXT; type <= CH_DURATION; type++) {
        ch_value value;
        (void)ch_parse_value(&(ch_setting){.type = type, .choices = CH_LIST("a")}, text, &value,
                             err);
    }
    if (ch_equal_any_case(section, "s") && ch_equal(key, "k"))
        *(bool *)found = ch_equal(text, "saved");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_error err;
    bool found = false;
    ch_strbuf_add(&text, data, size);
    CH_AUTO char *shown = ch_printable(text.data, false);
    assert(!strpbrk(shown, "\033\r\n\007\177"));
    if (ch_clean_text(&text, &err) == 0 &&
        ini_read_text(text.data, "config.ini", take_pair, &found, &err) == 0) {
        /* What was saved reads back, unless a kept comment has made the line too long. */
        CH_AUTO char *changed = ini_change(text.data, "s", "k", "saved", false);
        assert(ini_read_text(changed, "config.ini", take_pair, &found, &err) < 0 || found);
    }
    keep_release();
    return 0;
}
