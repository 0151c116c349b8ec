/* Hosts, addresses and paths by example, and properties of verdicts over seeded random rules. */
#include "policer/airlock/rules/address.h"
#include "policer/airlock/rules/rules.h"
#include "util/text.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <setjmp.h>

#include <cmocka.h>

enum {
    ROUNDS = 3000,
    MOST_RULES = 6,
};

static void hosts_have_one_spelling(CH_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"Example.COM.", "example.com"},
        {"[::FFFF:127.0.0.1]", "127.0.0.1"},
        {"[0:0::1]", "::1"},
        {"my_db", "my_db"},
        {"1e100.net", "1e100.net"},
        {""},
        {"."},
        {"a..b"},
        {"a.."},
        {"0x7f.1"},
        {"2130706433"},
        {"127.1"},
        {"0177.0.0.1"},
        {"0x7f000001"},
        {"a b"},
        {"a/b"},
        {"a@b"},
        {"[a]"},
        {"fe80::1%eth0"},
        {"*.a"},
    };
    for (size_t i = 0; i < CH_COUNT(cases); i++) {
        CH_AUTO char *host = host_normalise(cases[i][0]);
        if (!ch_equal(host, cases[i][1]))
            fail_msg("\"%s\" became \"%s\"", cases[i][0], host ? host : "nothing");
    }
}

static void addresses_fall_into_their_classes(CH_UNUSED void **state)
{
    const char *const *const hosts[] = {
        [ADDRESS_PUBLIC] = CH_LIST("8.8.8.8", "172.15.255.255", "172.32.0.0", "100.128.0.0",
                                   "2606:4700::1", "64:ff9b::808:808", "notlocalhost"),
        [ADDRESS_PRIVATE] = CH_LIST("10.0.0.1", "172.31.255.255", "192.168.0.1", "100.64.0.1",
                                    "fd12::1", "::ffff:10.0.0.1", "2002:c0a8:101::"),
        [ADDRESS_LOCAL] = CH_LIST("127.8.9.1", "0.0.0.0", "169.254.169.254", "100.100.100.200",
                                  "168.63.129.16", "224.0.0.1", "255.255.255.255", "::", "::1",
                                  "fe80::1", "fd00:ec2::254", "64:ff9b::a9fe:a9fe", "a.localhost"),
    };
    for (size_t kind = 0; kind < CH_COUNT(hosts); kind++)
        CH_EACH_STRING (host, hosts[kind])
            if (host_classify(host) != kind)
                fail_msg("%s is of class %d", host, host_classify(host));
}

static void the_machines_own_addresses_are_local(CH_UNUSED void **state)
{
    struct sockaddr_in lan = {.sin_family = AF_INET}, routed = lan;
    struct sockaddr_in6 six = {.sin6_family = AF_INET6};
    inet_pton(AF_INET, "192.168.0.7", &lan.sin_addr);
    inet_pton(AF_INET, "203.0.113.7", &routed.sin_addr);
    inet_pton(AF_INET6, "2001:db8:0:1::7", &six.sin6_addr);
    struct ifaddrs interfaces[] = {
        {.ifa_next = &interfaces[1]},
        {.ifa_next = &interfaces[2], .ifa_addr = (struct sockaddr *)&lan},
        {.ifa_next = &interfaces[3], .ifa_addr = (struct sockaddr *)&routed},
        {.ifa_addr = (struct sockaddr *)&six},
    };
    const char *const *const texts[] = {
        [ADDRESS_PUBLIC] = CH_LIST("203.0.113.8", "2001:db8:0:2::7"),
        [ADDRESS_PRIVATE] = CH_LIST("192.168.0.8", "2001:db8:0:1::8"),
        [ADDRESS_LOCAL] =
            CH_LIST("192.168.0.7", "203.0.113.7", "::ffff:203.0.113.7", "2001:db8:0:1::7"),
    };
    for (size_t kind = 0; kind < CH_COUNT(texts); kind++) {
        CH_EACH_STRING (text, texts[kind]) {
            ip_address address;
            if (!address_parse(text, &address) ||
                address_classify_among(&address, interfaces) != kind)
                fail_msg("%s is not of class %zu", text, kind);
        }
    }
}

static void paths_have_two_readings(CH_UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"/", "/", "/"},
        {"/a/./b/../c", "/a/c", "/a/c"},
        {"/../..", "/", "/"},
        {"/a/%2E%2e", "/", "/"},
        {"/a//b/", "/a//b/", "/a/b/"},
        {"/%41%2fb", "/A%2fb", "/A/b"},
        {"/a;x=1/b", "/a;x=1/b", "/a/b"},
        {"/a\\b", "/a\\b", "/a/b"},
        {"/a...b/.../.c", "/a...b/.../.c", "/a...b/.../.c"},
    };
    url_path path;
    for (size_t i = 0; i < CH_COUNT(cases); i++) {
        assert_true(path_parse(cases[i][0], &path));
        assert_string_equal(path.sent, cases[i][1]);
        assert_string_equal(path.loose, cases[i][2]);
        assert_false(path.ambiguous);
        path_free(&path);
    }
    CH_EACH_STRING (text,
                    CH_LIST("/a%2f..", "/..;/", "/%252E/", "/..%20/", "/%0a", "/%2525252541")) {
        assert_true(path_parse(text, &path));
        assert_true(path.ambiguous);
        path_free(&path);
    }
}

/* ---- Properties ------------------------------------------------------------------------------ */

static unsigned roll(unsigned *seed, size_t sides)
{
    *seed = *seed * 1103515245 + 12345;
    return (unsigned)((*seed >> 16) % sides);
}

static const char *pick(unsigned *seed, const char *const *choices)
{
    return choices[roll(seed, ch_list_count(choices))];
}

static void add_random_rule(unsigned *seed, rule_set *set, bool deny)
{
    ch_error err;
    ch_rule given = {
        .host = pick(seed, CH_LIST("*", "*.a.test", "a.test", "b.a.test")),
        .paths = CH_LIST(pick(seed, CH_LIST("/*", "/x", "/x/*", "/x*", "/*/y", "/x/y", "/"))),
        .methods = CH_LIST(roll(seed, 3) ? NULL : pick(seed, CH_LIST("GET", "PUT"))),
        .ports = CH_LIST(roll(seed, 4) ? NULL : pick(seed, CH_LIST("443", "80"))),
        .insecure = roll(seed, 2),
        .deny = deny};
    assert_int_equal(rules_add(set, &given, &err), 0);
}

static void add_random_rules(unsigned *seed, rule_set *set)
{
    for (unsigned count = roll(seed, MOST_RULES + 1); count--;)
        add_random_rule(seed, set, roll(seed, 4) == 0);
}

static void random_url(unsigned *seed, url *target)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_strbuf_puts(&text, pick(seed, CH_LIST("https://", "https://", "http://")));
    ch_strbuf_puts(&text, pick(seed, CH_LIST("a.test/", "b.a.test/", "B.a.Test./", "ba.test/")));
    for (unsigned count = roll(seed, 5); count--;)
        ch_strbuf_puts(&text,
                       pick(seed, CH_LIST("x", "x/", "y", "/", "..", "%2F", "%78", ";", "X")));
    assert_null(url_parse(text.data, false, target));
}

static bool allows(const rule_set *set, const url *target)
{
    return rules_judge(set, "GET", target).allowed;
}

static void order_and_a_trip_through_json_change_no_verdict(CH_UNUSED void **state)
{
    unsigned seed = 1, allowed = 0;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_RULES rule_set set = {0}, reversed = {0};
        AUTO_URL url target = {0};
        ch_error err;
        add_random_rules(&seed, &set);
        random_url(&seed, &target);
        for (size_t i = set.count; i--;) {
            CH_AUTO_DOCUMENT json_document document = {rule_json(&set.items[i])};
            assert_int_equal(
                rules_add_json(&reversed, &document, document.root, set.items[i].deny, &err), 0);
        }
        assert_int_equal(allows(&set, &target), allows(&reversed, &target));
        allowed += allows(&set, &target);
    }
    assert_in_range(allowed, ROUNDS / 20, ROUNDS / 2);
}

static void an_allowance_never_blocks_and_a_denial_never_allows(CH_UNUSED void **state)
{
    unsigned seed = 2;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_RULES rule_set set = {0};
        AUTO_URL url target = {0};
        add_random_rules(&seed, &set);
        random_url(&seed, &target);
        bool before = allows(&set, &target), deny = roll(&seed, 2);
        add_random_rule(&seed, &set, deny);
        if (before != deny)
            assert_int_equal(allows(&set, &target), before);
    }
}

static void what_is_sent_on_is_judged_as_it_was(CH_UNUSED void **state)
{
    unsigned seed = 3;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_URL url target = {0};
        url_path again;
        random_url(&seed, &target);
        assert_true(path_parse(target.path.sent, &again));
        assert_string_equal(again.sent, target.path.sent);
        assert_string_equal(again.loose, target.path.loose);
        path_free(&again);
    }
}

/* Approval rests on this: a covered rule is not asked about. */
static void a_covering_rule_applies_wherever_the_covered_one_does(CH_UNUSED void **state)
{
    unsigned seed = 4, applied = 0;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_RULES rule_set wide = {0}, narrow = {0};
        add_random_rule(&seed, &wide, round % 2);
        add_random_rule(&seed, &narrow, round % 2);
        for (int i = 0; i < 50 && rule_covers(wide.items, narrow.items); i++) {
            AUTO_URL url target = {0};
            random_url(&seed, &target);
            if (!rules_judge(&narrow, "GET", &target).rule)
                continue;
            assert_non_null(rules_judge(&wide, "GET", &target).rule);
            applied++;
        }
    }
    assert_true(applied > 100);
}

static void a_brace_does_not_cover_a_placeholder(CH_UNUSED void **state)
{
    AUTO_RULES rule_set set = {0};
    ch_error err;
    CH_EACH_STRING (path, CH_LIST("/a/{{GITHUB_OWNER}}/x", "/a/{*", "/a/*")) {
        ch_rule given = {.host = "a.test", .paths = CH_LIST(path), .deny = true};
        assert_int_equal(rules_add(&set, &given, &err), 0);
    }
    assert_false(rule_covers(&set.items[1], set.items));
    assert_true(rule_covers(&set.items[2], set.items));
}

static void the_proposed_rule_allows_its_request(CH_UNUSED void **state)
{
    unsigned seed = 5;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_RULES rule_set set = {0};
        AUTO_URL url target = {0};
        ch_error err;
        random_url(&seed, &target);
        CH_AUTO_DOCUMENT json_document document = {rule_proposal(&target)};
        assert_int_equal(rules_add_json(&set, &document, document.root, false, &err), 0);
        assert_true(allows(&set, &target));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hosts_have_one_spelling),
        cmocka_unit_test(addresses_fall_into_their_classes),
        cmocka_unit_test(the_machines_own_addresses_are_local),
        cmocka_unit_test(paths_have_two_readings),
        cmocka_unit_test(order_and_a_trip_through_json_change_no_verdict),
        cmocka_unit_test(an_allowance_never_blocks_and_a_denial_never_allows),
        cmocka_unit_test(what_is_sent_on_is_judged_as_it_was),
        cmocka_unit_test(a_covering_rule_applies_wherever_the_covered_one_does),
        cmocka_unit_test(a_brace_does_not_cover_a_placeholder),
        cmocka_unit_test(the_proposed_rule_allows_its_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
