/* Which GraphQL requests pass a rule's limit. */
#include "policer/airlock/rules/graphql.h"
#include "util/text.h"

#include <setjmp.h>

#include <cmocka.h>

#define COMMENTS "{\"mutations\": [\"addComment\"]}"
#define ORIGIN "{\"mutations\": [\"*\"], \"repository\": \"me/app\"}"

static bool request_passes(const char *limit_text, const char *request_text)
{
    CH_AUTO_JSON cJSON *limit = cJSON_Parse(limit_text), *request = cJSON_Parse(request_text);
    assert_non_null(request);
    return graphql_check(limit, request, &(ch_error){0}) == 0;
}

static void expect(const char *limit, bool passes, const char *const *queries)
{
    CH_EACH_STRING (query, queries) {
        CH_AUTO_JSON cJSON *request =
            cJSON_Parse("{\"variables\": {\"mine\": \"app\", \"other\": \"lib\", \"commit\": "
                        "{\"branch\": {\"repositoryNameWithOwner\": \"me/lib\"}}}}");
        cJSON_AddStringToObject(request, "query", query);
        CH_AUTO char *text = cJSON_PrintUnformatted(request);
        if (request_passes(limit, text) != passes)
            fail_msg("wrong verdict on %.200s", query);
    }
}

static void queries_and_named_mutations_pass(CH_UNUSED void **state)
{
    expect(COMMENTS, true,
           CH_LIST("{a}", "query mutation { mutation }", "# mutation { drop }\n{ a }",
                   "{ a(text: \"} mutation { drop \\\" \\u00e9\", n: -1.5e3, l: [A, {b: $c}]) }",
                   "{ a(text: \"\"\"two\nlines } mutation { drop }\"\"\", empty: \"\") }",
                   "query Q($a: [[Int!]]! = [[1]] @x, $b: T) @y { c: d @if(x: $a) { ...F } }"
                   "fragment F on T { ... on U { e } ... @z { f } }",
                   "mutation { x: addComment(input: {}) { drop } __typename }",
                   "mutation { ...F } fragment F on Mutation { addComment ...F }"));
}

static void any_other_mutation_is_found(CH_UNUSED void **state)
{
    expect(COMMENTS, false,
           CH_LIST("mutation { drop }", "mutation addComment { drop }",
                   "mutation { addComment: drop }", "mutation { addComment, drop }",
                   "mutation { AddComment }", "query A { a } mutation B { drop }",
                   "mutation { ... { ... on Mutation { drop } } }", "subscription { a }",
                   "# comment\rmutation { drop }", "mutation { drop @skip(if: true) }",
                   "mutation { addComment { ...F } ...F } fragment F on M { drop }",
                   "query { ...F } mutation { ...F } fragment F on M { drop }",
                   "mutation { ...F } fragment F on M { addComment } fragment F on M { drop }"));
}

static void what_is_malformed_or_ambiguous_is_refused(CH_UNUSED void **state)
{
    expect(COMMENTS, false,
           CH_LIST("", "{", "{}", "{a}}", "{ a(b: ) }", "{ a(b: 1, b: 2) }", "{ ...F }",
                   "MUTATION {a}", "type A { b: C }", "{ a(b: \"\n\") }", "{ a(b: \"\\x\") }",
                   "{ a(b: 1c: 2) }", "{ a(b: \"\\u0022\") }", "{ a(b: \"\"\" \" \"\"\") }",
                   "{ a(b: \"\"\"\\\"\"\") }", "{a} #\xe2\x80\xa8mutation { drop }",
                   "{a} #\fmutation { drop }"));
    CH_AUTO_STRBUF ch_strbuf deep = {0}, wide = {0};
    for (int i = 0; i < GRAPHQL_TOKEN_LIMIT; i++) {
        ch_strbuf_puts(&deep, "{a");
        ch_strbuf_puts(&wide, i ? " a" : "{a");
    }
    ch_strbuf_puts(&wide, "}");
    expect(COMMENTS, false, CH_LIST(deep.data, wide.data));
}

static void only_a_plain_request_or_a_batch_of_them_passes(CH_UNUSED void **state)
{
    assert_true(request_passes("{}", "[{\"query\": \"{a}\", \"variables\": null, "
                                     "\"operationName\": null}, {\"query\": \"{b}\"}]"));
    CH_EACH_STRING (request,
                    CH_LIST("[]", "{}", "[{\"query\": \"{a}\"}, {\"query\": \"mutation {a}\"}]",
                            "{\"query\": \"{a}\", \"Query\": \"mutation {a}\"}",
                            "{\"query\": \"{a}\", \"documentId\": \"1\"}",
                            "{\"query\": \"{a}\", \"variables\": \"{}\"}",
                            "{\"query\": \"{a}\", \"extensions\": {\"persistedQuery\": {}}}"))
        assert_false(request_passes("{}", request));
}

static void a_repository_is_followed_through_variables_and_fragments(CH_UNUSED void **state)
{
    expect(
        ORIGIN, true,
        CH_LIST(
            "{ repository(owner: \"Me\", name: \"\\u0061pp\") { issues { repository { id } } } }",
            "query($mine: String = \"lib\") { repository(owner: \"me\", name: $mine) { id } }",
            "query($n: String = \"app\") { repository(owner: \"me\", name: $n) { id } }",
            "{ viewer { login } node(id: \"x\") { id } }",
            "{ search(query: \"is:pr label:\\\"a OR b\\\" repo:me/app\") { issueCount } }",
            "{ search(query: \"repo:me/app caf\\u00e9 -label:\\\"a\\\"\") { issueCount } }",
            "mutation { addComment(input: {subjectId: \"x\"}) { clientMutationId } }"));
    expect(ORIGIN, false,
           CH_LIST(
               "{ repository(owner: \"me\", name: \"lib\") { id } }",
               "query($other: String = \"app\") { repository(owner: \"me\", name: $other) { id } }",
               "{ repository(owner: \"me\", name: $unset) { id } }",
               "{ repository: user(login: \"me\") { id } }", "{ relay { user { id } } }",
               "{ viewer { ...F } } fragment F on User { issues { totalCount } }",
               "{ repository(owner: \"me\", name: \"app\") { owner { repositories { id } } } }",
               "{ node(id: \"x\") { ... on User { repository(name: \"app\") { id } } } }",
               "{ search(query: \"secret\") { a } }",
               "{ search(query: \"repo:me/app repo:me/lib\") { a } }",
               "{ search(query: \"repo:me/app OR secret\") { a } }",
               "{ search(query: \"\\\"a repo:me/app b\\\"\") { a } }",
               "{ search(query: \"repo:me/app a\\fOR\\u000bsecret\") { a } }",
               "{ search(query: \"repo:me/app a\\u00a0OR\\u3000secret\") { a } }",
               "{ search(query: \"repo:me/app \\\"a\\\"OR\\\"secret\\\"\") { a } }",
               "mutation { createRepository(input: {}) { a } }",
               "mutation { createCommitOnBranch(input: $commit) { a } }"));
    expect("{\"repository\": \"\"}", false, CH_LIST("{ node(id: \"x\") { id } }"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queries_and_named_mutations_pass),
        cmocka_unit_test(any_other_mutation_is_found),
        cmocka_unit_test(what_is_malformed_or_ambiguous_is_refused),
        cmocka_unit_test(only_a_plain_request_or_a_batch_of_them_passes),
        cmocka_unit_test(a_repository_is_followed_through_variables_and_fragments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
