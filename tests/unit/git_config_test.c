/* Our reading of git's configuration, held against git's own. */
#include "common/git/command.h"
#include "common/git/config.h"
#include "util/file.h"
#include "util/path.h"

#include <setjmp.h>

#include <cmocka.h>

static ch_error err;

static int make_folder(void **state)
{
    char name[] = "/tmp/git-config-XXXXXX";
    *state = ch_copy(mkdtemp(name));
    return unsetenv("XDG_CONFIG_HOME") | unsetenv("GIT_CONFIG_GLOBAL") |
           setenv("GIT_CONFIG_NOSYSTEM", "1", 1);
}

static int remove_folder(void **state)
{
    CH_AUTO char *folder = *state;
    return ch_remove_tree(folder, &err);
}

static void put(const char *folder, const char *name, const char *text)
{
    assert_int_equal(ch_write_below(folder, name, text, strlen(text), 0644, false, &err), 0);
}

static int print(void *listing, const char *key, const char *value, CH_UNUSED ch_error *unused)
{
    ch_strbuf_printf(listing, "%s=%s\n", key, value);
    return 0;
}

static void each_text_reads_as_git_reads_it(void **state)
{
    static const char *const texts[] = {
        "[Core]\nHooksPath = a b \n",
        "\xEF\xBB\xBF[core]\r\n\tpager = less\r\n\r\n",
        "[a] b = c\n[d \"E \\\" \\\\ \\f\"] g-1=h",
        "[a.B]\nc = \" x \"y # note\n; note\nd = \"#;\"\n",
        "[a]\nb = one\\\n two\\n\\t\\\\\nc =\n",
        "[a]\nb = c # note \\\nd = e\n",
        "[a][b]c=d\n",
        "[a]\nb = \"open\n",
        "[a]\nb = \\q\n",
        "[a\nb = c\n",
        "[a \"b\" ]\nc = d\n",
        "[a]\n1b = c\n",
        "[a]\nb_c = d\n",
        "[]\n",
    };
    CH_AUTO char *path = ch_path_join(*state, "config");
    for (size_t i = 0; i < CH_COUNT(texts); i++) {
        CH_AUTO_STRBUF ch_strbuf ours = {0};
        CH_AUTO_STRBUF ch_strbuf theirs = {0};
        put(*state, "config", texts[i]);
        git_command list = {.arguments = CH_LIST("config", "--list", "--file", path)};
        bool valid = git_run(&list, &theirs, &err) == 0;
        assert_int_equal(git_config_parse(texts[i], print, &ours, &err) == 0, valid);
        if (valid)
            assert_string_equal(ch_strbuf_text(&ours), ch_strbuf_text(&theirs));
    }
}

static void includes_count_when_their_condition_holds_and_are_listed_always(void **state)
{
    CH_AUTO char *git_dir = ch_path_join(*state, "work/.git");
    git_repository repository = {.git_dir = git_dir, .common_dir = git_dir};
    GIT_AUTO_CONFIG git_config config = {0};
    put(*state, "work/.git/HEAD", "ref: refs/heads/topic/one\n");
    put(*state, "work/.git/config", "[remote \"origin\"]\nurl = gh:a/b\nurl = second\n");
    put(*state, ".gitconfig",
        "[url \"https://example.com/\"]\ninsteadOf = gh:\n[url \"short\"]\ninsteadOf = g\n"
        "[includeIf \"gitdir/i:WORK/\"]\npath = a\n[includeIf \"onbranch:topic/\"]\npath = ~/b\n"
        "[includeIf \"hasconfig:remote.*.url:gh:a/**\"]\npath = c\n"
        "[includeIf \"gitdir:play/\"]\npath = d\n");
    CH_EACH_STRING (name, CH_LIST("a", "b", "c", "d")) {
        CH_AUTO char *text = ch_format("[from]\n%s\n", name);
        put(*state, name, text);
    }
    assert_int_equal(git_config_load(&config, *state, &repository, &err), 0);
    CH_EACH_STRING (key, CH_LIST("from.a", "from.b", "from.c"))
        assert_true(git_config_on(&config, key));
    assert_null(git_config_get(&config, "from.d"));
    CH_AUTO char *dormant = ch_path_join(*state, "d");
    assert_true(ch_list_has(ch_strvec_list(&config.files), dormant));
    CH_AUTO char *url = git_config_remote_url(&config, "origin");
    assert_string_equal(url, "https://example.com/a/b");
}

static void an_include_loop_and_a_pipe_are_refused(void **state)
{
    CH_AUTO char *pipe_path = ch_path_join(*state, "pipe");
    assert_int_equal(mkfifo(pipe_path, 0600), 0);
    CH_EACH_STRING (name, CH_LIST(".gitconfig", "pipe")) {
        GIT_AUTO_CONFIG git_config config = {0};
        CH_AUTO char *text = ch_format("[include]\npath = %s\npath = %s\n", name, name);
        put(*state, ".gitconfig", text);
        assert_int_equal(git_config_load(&config, *state, NULL, &err), -1);
    }
}

static void a_command_that_could_run_a_filter_is_refused(void **state)
{
    git_command status = {.arguments = CH_LIST("status"), .git_dir = *state};
    assert_int_equal(git_run(&status, NULL, &err), -1);
    assert_non_null(strstr(err.message, "could run a program"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_text_reads_as_git_reads_it),
        TEST(includes_count_when_their_condition_holds_and_are_listed_always),
        TEST(an_include_loop_and_a_pipe_are_refused),
        TEST(a_command_that_could_run_a_filter_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
