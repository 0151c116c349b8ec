#include "util/values.h"

#include "util/entries.h"
#include "util/strvec.h"
#include "util/text.h"

#include <ctype.h>

/* Small enough that no product of two parts overflows, and that JSON holds it exactly. */
static const uint64_t largest = 999999999999999;

static bool parse_boolean(const char *text, uint64_t *number)
{
    *number = ch_list_has_any_case(CH_LIST("true", "yes", "on", "1"), text);
    return *number || ch_list_has_any_case(CH_LIST("false", "no", "off", "0"), text);
}

/* "1.5" gives 1500. */
static bool parse_thousandths(const char *text, size_t length, uint64_t *number)
{
    size_t whole = strcspn(text, ".");
    whole = whole < length ? whole : length;
    size_t decimals = whole < length ? length - whole - 1 : 0;
    if (decimals > 3 || whole + decimals == 0)
        return false;
    CH_AUTO char *digits = ch_format("%.*s%.*s%.*s", (int)whole, text, (int)decimals,
                                     text + whole + (decimals > 0), (int)(3 - decimals), "000");
    return ch_parse_number(digits, largest, number);
}

static bool parse_size(const char *text, uint64_t *number)
{
    size_t length = strspn(text, "0123456789.");
    const char *unit = text + length + strspn(text + length, " ");
    static const char units[] = "kmgt";
    const char *found = *unit ? strchr(units, tolower((unsigned char)*unit)) : NULL;
    uint64_t scale = found ? UINT64_C(1) << (10 * (found - units + 1)) : 1;
    if (!ch_list_has_any_case(found ? CH_LIST("", "b", "ib") : CH_LIST("", "b"), unit + !!found) ||
        !parse_thousandths(text, length, number) || *number / 1000 >= largest / scale)
        return false;
    *number = *number * scale / 1000;
    return true;
}

static bool parse_duration(const char *text, uint64_t *seconds)
{
    static const struct {
        const char *name;
        uint64_t seconds;
    } units[] = {{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}};
    size_t length = strspn(text, "0123456789.");
    const char *unit = text + length + strspn(text + length, " ");
    uint64_t thousandths;
    if (!parse_thousandths(text, length, &thousandths) || thousandths > UINT32_MAX)
        return false;
    for (size_t i = 0; i < CH_COUNT(units); i++) {
        *seconds = (thousandths * units[i].seconds + 999) / 1000;
        if (ch_equal_any_case(unit, units[i].name))
            return true;
    }
    return false;
}

static int parse_choice(const ch_setting *setting, const char *text, ch_value *value, ch_error *err)
{
    for (size_t i = 0; setting->choices && setting->choices[i]; i++) {
        if (ch_equal_any_case(setting->choices[i], text)) {
            value->text = setting->choices[i];
            value->number = i;
            return 0;
        }
    }
    CH_AUTO char *choices = ch_list_join(setting->choices, ", ");
    return ch_fail(err, "\"%.200s\" is not one of: %s", text, choices);
}

int ch_parse_value(const ch_setting *setting, const char *text, ch_value *value, ch_error *err)
{
    value->text = text;
    value->number = 0;
    const char *expected = NULL;
    switch (setting->type) {
    case CH_BOOLEAN:
        expected = parse_boolean(text, &value->number) ? NULL : "true or false";
        value->text = value->number ? "true" : "false";
        break;
    case CH_NUMBER:
        expected = ch_parse_number(text, largest, &value->number) ? NULL : "a whole number";
        break;
    case CH_SIZE:
        expected = parse_size(text, &value->number) ? NULL : "a size, such as 512m or 4g";
        break;
    case CH_DECIMAL:
        if (!parse_thousandths(text, strlen(text), &value->number))
            expected = "a number, such as 2 or 1.5";
        break;
    case CH_DURATION:
        if (!parse_duration(text, &value->number))
            expected = "a length of time, such as 90s, 30m, 8h or 7d";
        break;
    case CH_CHOICE:
        return parse_choice(setting, text, value, err);
    default:
        break;
    }
    return expected ? ch_fail(err, "\"%.200s\" is not %s", text, expected) : 0;
}

int ch_add_passed_variable(const ch_host *host, ch_plan *plan, const ch_value *value, ch_error *err)
{
    size_t length = strcspn(value->text, "=");
    CH_AUTO char *name = ch_copy_n(value->text, length);
    const char *text = value->text[length] ? value->text + length + 1 : getenv(name);
    if (!text && *name)
        return 0;
    return CH_ADD(host, plan, err, ch_variable, CH_FROM(value), .name = name, .value = text,
                  .sensitive = true);
}
