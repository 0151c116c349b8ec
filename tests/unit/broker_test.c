#include "broker_engine.h"
#include "policer/docker-broker/judge/dockerfile.h"
#include "policer/docker-broker/reference.h"
#include "util/path.h"

#include <setjmp.h>

#include <cmocka.h>

#define HEX "0123456789abcdef"
#define DIGEST "sha256:" HEX HEX HEX HEX

static void assert_holds(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in: %s", part, text);
}

static void image_names_are_read_as_the_engines_read_them(CH_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"redis", "docker.io/library/redis:latest"},
        {"index.docker.io/redis:7", "docker.io/library/redis:7"},
        {"acme/db", "docker.io/acme/db:latest"},
        {"redis:5000/x", "redis:5000/x:latest"},
        {"localhost/x", "localhost/x:latest"},
        {"redis:7@" DIGEST, "docker.io/library/redis@" DIGEST},
        {"Redis"},
        {""},
        {"a//b"},
        {"a/../b"},
        {"redis:"},
        {"redis@sha256:1"},
        {DIGEST},
        {"a b"},
    };
    for (size_t i = 0; i < CH_COUNT(cases); i++) {
        CH_AUTO char *name = reference_normalise(cases[i][0]);
        assert_string_equal(name ? name : "none", cases[i][1] ? cases[i][1] : "none");
    }
}

static void a_pattern_covers_every_spelling_and_no_other_registry(CH_UNUSED void **state)
{
    static const char *const cases[][3] = {
        /* pattern, covered, not covered */
        {"redis:*", "docker.io/library/redis:7", "redis:5000/x"},
        {"redis:*", "redis@" DIGEST, "redis-stack"},
        {"redis:7", "index.docker.io/library/redis:7", "redis:7@" DIGEST},
        {"redis", "redis:latest", "redis:7"},
        {"redis*", "redis-stack:1", "redis.example.com/x"},
        {"acme/*", "acme/a/b:1", "example.com/acme/a"},
        {"*.example.com/*", "a.example.com/b", "other.test/a.example.com/b"},
        {"docker.io/*", "acme/db", "example.com/db"},
        {"*", "example.com/a/b", "no name"},
    };
    for (size_t i = 0; i < CH_COUNT(cases); i++) {
        assert_true(reference_is_pattern(cases[i][0]));
        assert_true(reference_allowed(CH_LIST(cases[i][0]), cases[i][1]));
        assert_false(reference_allowed(CH_LIST(cases[i][0]), cases[i][2]));
    }
    assert_false(reference_allowed(NULL, "redis"));
}

/* What the engine would be sent, or the refusal. In the body, ' stands for ". */
static char *verdict(struct session *session, const char *request, const char *body)
{
    CH_AUTO char *method = ch_copy_n(request, strcspn(request, " "));
    CH_AUTO char *json = ch_copy(body ? body : "");
    for (char *quote; (quote = strchr(json, '\''));)
        *quote = '"';
    CH_CLEANUP(facts_free) struct fact *facts = NULL;
    CH_CLEANUP(review_free) struct review review = {session, method, &facts};
    if (try_to_the_end(&review, request + strlen(method) + 1, json, strlen(json)) < 0)
        return ch_format("%d %s", review.status, review.err.message);
    CH_AUTO char *target = target_write(&review.target);
    CH_AUTO char *sent = review.body ? write_json(review.body) : ch_copy("");
    for (char *quote; (quote = strchr(sent, '"'));)
        *quote = '\'';
    return ch_format("sends %s %s", target, sent);
}

static void check_verdicts(ch_network_mode network, bool podman, const char *const cases[][3],
                           size_t count)
{
    struct session session = sample_session(network);
    session.podman = podman;
    for (size_t i = 0; i < count; i++) {
        CH_AUTO char *result = verdict(&session, cases[i][0], cases[i][1]);
        assert_holds(result, cases[i][2]);
    }
    rules_free(&session.rules);
}

#define CREATE(host) "POST /containers/create", "{'Image':'redis:7','HostConfig':{" host "}}"

static void requests_are_written_afresh_or_refused(CH_UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"GET /v1.56/containers/mine/logs?tail=1&tail=2&x=1", NULL,
         "sends /v1.56/containers/c1/logs?tail=1 "},
        {"GET /containers/theirs/json", NULL, "403 the container theirs was not"},
        {"GET /containers/gone/json", NULL, "404 not found"},
        {"GET /containers/mine%2F..%2Ftheirs/json", NULL, "403 the path"},
        {"GET /v1.41/v1.41/info", NULL, "403 the path must start"},
        {"GET /containers/mine/x/json", NULL, "403 GET"},
        {"POST /exec/mine/start", "{'tty':true,'hijack':true}", "/exec/e1/start {'Tty':true}"},
        {"POST /exec/theirs/start", NULL, "403 the container theirs"},
        {"POST /volumes/prune", NULL, "broker.owner%3Drun"},
        {"POST /images/create?fromImage=redis:6&tag=7", NULL, "library%2Fredis&tag=7"},
        {"POST /images/create?fromImage=redis&tag=5000/x", NULL, "403"},
        {"DELETE /images/built", NULL, "sends /images/built:latest"},
        {"DELETE /images/redis:7", NULL, "403 the image redis:7 was not built"},
        {"POST /build?t=private", NULL, "403 the name private belongs"},
        {"POST /build?remote=x", NULL, "403 the build option remote"},
        {"POST /networks/mine/connect", "{'Container':'mine','EndpointConfig':{'NetworkID':'n2'}}",
         "/networks/n1/connect {'Container':'c1','EndpointConfig':{}}"},
        {"POST /volumes/create", "{'Labels':{'" LABEL_OWNER "':'other'}}",
         "{'Labels':{'" LABEL_OWNER "':'run'}}"},
        {CREATE("'Memory':1125899906842624"), "'Memory':1125899906842624,"},
        {CREATE("'NetworkMode':'mine'"), "'NetworkMode':'n1'"},
        {CREATE("'PortBindings':{'80/tcp':[{'HostIp':'0.0.0.0','HostPort':'8080'}]}"),
         "ports':'80:8080'"},
        {CREATE("'PortBindings':{'53/udp':[]}"), "403 the port 53/udp"},
        {CREATE("'Binds':['/docs:/d:rw']"), "'/host/docs','Target':'/d','ReadOnly':true"},
        {CREATE("'Binds':['/work/:/a']"), "'/host/empty','Target':'/a/.env','ReadOnly':true"},
        {CREATE("'Binds':['/work/../usr:/a']"), "403 a bind of /usr"},
        {CREATE("'Binds':['/work:/link']"), "403 the way to /link"},
        {CREATE("'Binds':['/work:/a/b','v:/a']"), "403 the mount on /a/b"},
        {CREATE("'Binds':['/work:/a','v:/a/b']"), "403 the mount on /a/b"},
        {CREATE("'Binds':['/work:/a','v:/link/b']"), "403 the way to /link/b"},
        {CREATE("'Binds':['/work:/a','v:/b/c']"), "binds':'once'"},
        {CREATE("'Binds':['/work:/a','v:/a/b/c']"), "binds':'covered'"},
        {CREATE("'Binds':['/work:/a:rshared']"), "403 the bind option rshared"},
        {CREATE("'Binds':['/var/run/docker.sock:/s']"), "'Source':'/host/broker.sock'"},
    };
    check_verdicts(CH_NETWORK_OPEN, false, cases, CH_COUNT(cases));
}

static void a_sealed_sandbox_gets_only_sealed_networks(CH_UNUSED void **state)
{
    static const char *const docker[][3] = {
        {CREATE(""), "'CapDrop':['MKNOD','NET_RAW'],'NetworkMode':'sealed','Dns':['127.0.0.1']"},
        {CREATE("'CapAdd':['NET_RAW']"), "403 the capability NET_RAW"},
        {CREATE("'Sysctls':{'net.ipv6.conf.all.disable_ipv6':'0'}"), "403 the sysctl"},
        {"POST /networks/create", "{'Name':'n','Internal':false,'EnableIPv6':true}",
         "'Internal':true,'EnableIPv6':false"},
        {"POST /networks/create", "{'Name':'n','Driver':'bridge'}", "'Driver':'macvlan'"},
        {"POST /networks/create", "{'Name':'n'}", "'Options':{'parent':'br-sealed'}"},
        {"POST /build?networkmode=bridge", NULL, "networkmode=none"},
    };
    static const char *const podman[][3] = {
        {CREATE(""), "'NetworkMode':'none'"},
        {"POST /networks/create", "{'Name':'n'}", "403 Podman"},
        {"POST /build", NULL, "networkmode=1&nsoptions="},
    };
    check_verdicts(CH_NETWORK_FILTERED, false, docker, CH_COUNT(docker));
    check_verdicts(CH_NETWORK_FILTERED, true, podman, CH_COUNT(podman));
}

static void what_podman_reads_in_its_own_way_does_not_reach_it(CH_UNUSED void **state)
{
    static const char *const cases[][3] = {
        {CREATE("'Mounts':[{'Type':'tmpfs','Target':'/x,type=bind'}]"), "403 Podman"},
        {"POST /containers/create", "{'Image':'redis:7','Volumes':{'/a:/b':{}}}", "403 Podman"},
        {"POST /containers/mine/exec", "{'Env':['HOME','A=1']}", "{'Env':['A=1']}"},
        {"POST /volumes/prune?filters={\"label\":[\"a\"]}", NULL, "403 on Podman"},
    };
    check_verdicts(CH_NETWORK_OPEN, true, cases, CH_COUNT(cases));
}

static void a_dockerfile_names_each_image_outright(CH_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"ARG V=6\nfrom redis:${V:-5} as Base", "FROM docker.io/library/redis:6 AS base\nLABEL"},
        {"FROM built", "FROM sha256:33\n"},
        {"FROM scratch AS private\nFROM private\nCOPY --from=0 a b", "COPY --from=0 a b"},
        {"# escape=`\nFROM redis\nRUN a `\n# note\n\n b", "RUN a  b\n"},
        {"FROM redis\nFROM private AS private", "line 2 of the Dockerfile: the image private"},
        {"FROM redis\nCOPY --from=22 a b", "the image 22"},
        {"FROM redis\nCOPY --from=\"private\" a b", "cannot be judged"},
        {"FROM redis\nCOPY \v--from=private a b", "ASCII"},
        {"FROM redis\nRUN --network=host a", "RUN --network=host cannot"},
        {"FROM redis\nADD [\"h\\u003a//a\", \"b\"]", "URL"},
        {"FROM redis\nADD http://a\f/b", "URL"},
        {"FROM redis\nADD a http://a\v/b", "URL"},
        {"FROM redis\nRUN <<\"CMD a\"\nFROM scratch AS private\nCMD a", "here-document"},
        {"FROM redis\nRUN a $((1 << 2))", "RUN a $((1 << 2))"},
        {"FROM redis\nADD a.tar $HOME/b", "ADD a.tar $HOME/b"},
        {"FROM redis\nENV a=\\\\\n", "stray"},
    };
    struct session session = sample_session(CH_NETWORK_OPEN);
    for (size_t i = 0; i < CH_COUNT(cases); i++) {
        CH_CLEANUP(facts_free) struct fact *facts = NULL;
        CH_CLEANUP(review_free) struct review review = {&session, "POST", &facts};
        CH_AUTO_STRBUF ch_strbuf out = {0};
        assert_int_equal(try_to_the_end(&review, "/build", "", 0), 0);
        bool allowed = judge_dockerfile(&review, cases[i][0], &out) == 0;
        assert_holds(allowed ? out.data : review.err.message, cases[i][1]);
    }
    rules_free(&session.rules);
}

static void a_source_is_fixed_only_if_every_folder_on_the_way_is_a_mount(CH_UNUSED void **state)
{
    struct view_mount mounts[] = {
        {"/p", "/work", CH_ACCESS_READ_WRITE},
        {"/p/data", "/elsewhere", CH_ACCESS_READ_ONLY},
        {"/p/.git", "/work/.git", CH_ACCESS_READ_WRITE},
        {"/p/.git/config", "/work/.git/config", CH_ACCESS_READ_ONLY},
        {"/p/a/b", "/work/a/b", CH_ACCESS_READ_ONLY},
    };
    static const bool fixed[] = {true, false, true, true, false};
    for (size_t i = 0; i < CH_COUNT(mounts); i++)
        assert_int_equal(view_is_fixed(&(struct view){mounts, CH_COUNT(mounts)}, &mounts[i]),
                         fixed[i]);
}

static unsigned next_random(unsigned *seed, unsigned below)
{
    *seed = *seed * 1103515245 + 12345;
    return (*seed >> 16) % below;
}

static const char *random_path(ch_strvec *store, const char *top, unsigned depth, unsigned *seed)
{
    ch_strbuf path = {0};
    ch_strbuf_puts(&path, top);
    while (depth--)
        ch_strbuf_puts(&path, next_random(seed, 2) ? "/a" : "/ab");
    ch_strvec_adopt(store, ch_strbuf_take(&path));
    return store->items[store->count - 1];
}

static void every_path_in_a_bind_has_the_sandboxs_source_and_no_more_access(CH_UNUSED void **state)
{
    unsigned seed = 1;
    for (int round = 0; round < 5000; round++) {
        CH_AUTO_STRVEC ch_strvec store = {0};
        struct view_mount mounts[5];
        struct piece pieces[CH_COUNT(mounts)];
        for (unsigned i = 0; i < CH_COUNT(mounts); i++)
            mounts[i] = (struct view_mount){"/source", random_path(&store, "/w", i, &seed),
                                            (ch_access)next_random(&seed, 3), true};
        struct view view = {mounts, CH_COUNT(mounts)};
        const char *bound = random_path(&store, "/w", next_random(&seed, 4), &seed);
        const char *path = random_path(&store, bound, next_random(&seed, 4), &seed);
        bool read_only = next_random(&seed, 2);

        size_t count = view_pieces(&view, bound, read_only, pieces);
        struct piece seen = {0};
        for (size_t i = 0; i < count; i++) {
            CH_AUTO char *at = ch_path_join(bound, pieces[i].at);
            CH_AUTO char *from = ch_path_join(pieces[i].mount->target, pieces[i].within);
            assert_string_equal(at, from);
            if (ch_path_below(path, at))
                seen = pieces[i];
        }
        const struct view_mount *holder = view_holder(&view, path);
        assert_ptr_equal(seen.mount, holder);
        assert_int_equal(seen.read_only, read_only || holder->access != CH_ACCESS_READ_WRITE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(image_names_are_read_as_the_engines_read_them),
        cmocka_unit_test(a_pattern_covers_every_spelling_and_no_other_registry),
        cmocka_unit_test(requests_are_written_afresh_or_refused),
        cmocka_unit_test(a_sealed_sandbox_gets_only_sealed_networks),
        cmocka_unit_test(what_podman_reads_in_its_own_way_does_not_reach_it),
        cmocka_unit_test(a_dockerfile_names_each_image_outright),
        cmocka_unit_test(a_source_is_fixed_only_if_every_folder_on_the_way_is_a_mount),
        cmocka_unit_test(every_path_in_a_bind_has_the_sandboxs_source_and_no_more_access),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
