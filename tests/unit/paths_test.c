/* Seeded properties of patterns, of the search, and of the mapping between host and sandbox. */
#include "common/git/glob.h"
#include "common/tree/mounts.h"
#include "common/tree/search.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <fnmatch.h>
#include <setjmp.h>

#include <cmocka.h>

enum {
    MOUNTS = 5
};

static const char *const plain_names[] = {"a", "ab", "b", ".c", NULL};
static const char *const pattern_names[] = {"a", "b",    ".c", "*",  "a*",
                                            "?", "[ab]", "**", "**", NULL};

static ch_error err;
static uint32_t seed = 2026;

static size_t below(size_t limit)
{
    seed = seed * 1664525 + 1013904223;
    return (seed >> 16) % limit;
}

static char *random_path(const char *const *names, size_t most)
{
    ch_strbuf path = {0};
    for (size_t left = 1 + below(most); left; left--)
        ch_strbuf_printf(&path, "/%s", names[below(ch_list_count(names))]);
    return ch_strbuf_take(&path);
}

/* The definition, with no regard for speed. */
static bool matches_slowly(const char *const *pattern, const char *const *path)
{
    if (!*pattern || !*path)
        return !*pattern && !*path;
    if (ch_equal(*pattern, "**"))
        return !pattern[1] || matches_slowly(pattern + 1, path) ||
               matches_slowly(pattern, path + 1);
    return fnmatch(*pattern, *path, 0) == 0 && matches_slowly(pattern + 1, path + 1);
}

static void a_pattern_matches_as_its_definition_says(CH_UNUSED void **state)
{
    int matched = 0;
    for (int round = 0; round < 20000; round++) {
        CH_AUTO char *pattern = random_path(pattern_names, 5);
        CH_AUTO char *path = random_path(plain_names, 6);
        CH_AUTO_STRVEC ch_strvec wanted = {0};
        CH_AUTO_STRVEC ch_strvec names = {0};
        ch_strvec_split(&wanted, pattern, "/");
        ch_strvec_split(&names, path, "/");
        bool expected = matches_slowly(ch_strvec_list(&wanted), ch_strvec_list(&names));
        if (git_glob_match(pattern, path) != expected)
            fail_msg("%s against %s", pattern, path);
        matched += expected;
    }
    assert_true(matched > 1000);
}

static int collect(void *found, tree_finding finding, const char *path, CH_UNUSED size_t pattern,
                   CH_UNUSED ch_error *unused)
{
    if (finding == TREE_MATCH)
        ch_strvec_pushf(found, "/a%s%s", *path ? "/" : "", path);
    return 0;
}

/* Whether a pattern matches the file, or a folder above it. */
static bool is_matched(const char *const *patterns, const char *file)
{
    CH_AUTO char *path = ch_copy(file);
    for (char *end = path + strlen(path); end != path; end = strrchr(path, '/')) {
        *end = '\0';
        CH_EACH_STRING (pattern, patterns)
            if (git_glob_match(pattern, path))
                return true;
    }
    return false;
}

static void a_search_finds_just_what_its_patterns_match(CH_UNUSED void **state)
{
    char root[] = "/tmp/search-XXXXXX";
    CH_AUTO_STRVEC ch_strvec files = {0};
    assert_non_null(mkdtemp(root));
    while (files.count < 60) {
        CH_AUTO char *path = random_path(plain_names, 5);
        if (strlen(path) > 5 && ch_write_below(root, path, "", 0, 0644, false, &err) == 0)
            ch_strvec_pushf(&files, "/a%s", path);
    }
    for (int round = 0; round < 1000; round++) {
        CH_AUTO char *first = random_path(pattern_names, 5);
        CH_AUTO char *second = random_path(pattern_names, 5);
        CH_AUTO_STRVEC ch_strvec found = {0};
        tree_search search = {root, "/a", CH_LIST(first, second), collect, &found};
        assert_int_equal(tree_run_search(&search, &err), 0);
        CH_EACH_STRING (file, ch_strvec_list(&files))
            if (is_matched(search.patterns, file) != is_matched(ch_strvec_list(&found), file))
                fail_msg("%s and %s against %s", first, second, file);
    }
    assert_int_equal(ch_remove_tree(root, &err), 0);
}

/* Here a plan is a row of mounts that ends with {0}. */
static const ch_entry *next_mount(const ch_plan *plan, CH_UNUSED ch_entry_kind kind,
                                  const ch_entry *previous)
{
    const ch_mount *mount = previous ? (const ch_mount *)previous + 1 : (const ch_mount *)plan;
    return mount->target ? &mount->entry : NULL;
}

static void a_path_that_shows_in_the_sandbox_maps_back_to_itself(CH_UNUSED void **state)
{
    const ch_host host = {.next = next_mount};
    int shown = 0;
    for (int round = 0; round < 5000; round++) {
        ch_mount mounts[MOUNTS + 1] = {0};
        const ch_plan *plan = (const ch_plan *)mounts;
        CH_AUTO_STRVEC ch_strvec texts = {0};
        for (size_t i = 0; i < MOUNTS; i++) {
            ch_strvec_adopt(&texts, random_path(plain_names, 2));
            ch_strvec_adopt(&texts, random_path(plain_names, 3));
            mounts[i] = (ch_mount){.source = texts.items[2 * i], .target = texts.items[2 * i + 1]};
        }
        CH_AUTO char *path = random_path(plain_names, 5);
        CH_EACH (ch_mount, mount, &host, plan) {
            CH_AUTO char *target = tree_target_through(&host, plan, mount, path);
            if (!target || ch_equal(target, mount->target))
                continue;
            const ch_mount *holder = NULL;
            CH_AUTO char *back =
                tree_path_under(&host, plan, &(ch_mount){.target = target}, &holder);
            assert_ptr_equal(holder, mount);
            assert_string_equal(back, path);
            shown++;
        }
    }
    assert_true(shown > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pattern_matches_as_its_definition_says),
        cmocka_unit_test(a_search_finds_just_what_its_patterns_match),
        cmocka_unit_test(a_path_that_shows_in_the_sandbox_maps_back_to_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
