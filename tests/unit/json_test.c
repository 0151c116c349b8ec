/* What the strict JSON reader refuses, and the line that it names. */
#include "common/json/json.h"

#include <setjmp.h>

#include <cmocka.h>

static void what_parsers_disagree_about_is_refused(CH_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"{\"a\": 1,\n\"b\": {\"c\": [1],\n\"\\u0063\": 2}}",
         "line 3: the key \"c\" appears twice"},
        {"[\n\"a\\u0000b\"]", "line 2: a string holds \\u0000"},
        {"{}\n{}", "line 2: there is more after"},
        {"[1,\n]", "comma before"},
        {"[1\n2]", "line 2: this is not JSON"},
        {"// note\n{}", "no comments"},
        {"[01]", "number"},
        {"[1.]", "number"},
        {"[-]", "number"},
        {"\"\xc0\xaf\"", "UTF-8"},
        {"\"\xed\xa0\x80\"", "UTF-8"},
        {"\"\t\"", "control"},
        {"\"\\u00zz\"", "hexadecimal"},
        {"\"a", "not closed"},
        {"", "not JSON"},
    };
    for (size_t i = 0; i < CH_COUNT(cases); i++) {
        CH_AUTO_DOCUMENT json_document document;
        ch_error err = {"it was accepted"};
        (void)json_parse(cases[i][0], strlen(cases[i][0]), &document, &err);
        if (!strstr(err.message, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], err.message);
    }
}

static void nesting_is_read_up_to_its_limit(CH_UNUSED void **state)
{
    char text[2 * (JSON_DEPTH_LIMIT + 1)];
    memset(text, '[', JSON_DEPTH_LIMIT + 1);
    memset(text + JSON_DEPTH_LIMIT + 1, ']', JSON_DEPTH_LIMIT + 1);
    CH_AUTO_DOCUMENT json_document document;
    ch_error err;
    assert_int_equal(json_parse(text, sizeof text, &document, &err), -1);
    assert_int_equal(json_parse(text + 1, sizeof text - 2, &document, &err), 0);
}

static void sound_text_is_read_and_printed_for_people(CH_UNUSED void **state)
{
    static const char text[] = " {\"a\":[-0.5e+3,null],\r\n\"\xc3\xa9\":{\"b\":\"\\\\u0000\\t\"}} ";
    CH_AUTO_DOCUMENT json_document document;
    ch_error err;
    assert_int_equal(json_parse(text, strlen(text), &document, &err), 0);
    CH_AUTO char *printed = json_pretty(document.root);
    assert_string_equal(printed, "{\n  \"a\": [-500, null],\n  \"\xc3\xa9\": {\n"
                                 "    \"b\": \"\\\\u0000\\t\"\n  }\n}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_parsers_disagree_about_is_refused),
        cmocka_unit_test(nesting_is_read_up_to_its_limit),
        cmocka_unit_test(sound_text_is_read_and_printed_for_people),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
