/* Airlock's rules, and the verdict that they give on a request. */
#ifndef AIRLOCK_RULES_H
#define AIRLOCK_RULES_H

#include "common/json/json.h"
#include "url.h"

enum {
    RULE_PATH_LIMIT = 20000,   /* in all rules together */
    PROJECT_RULE_LIMIT = 5000, /* in a project's file, whose rules the user may have to approve */
};

#define ORIGIN_REPOSITORY "{{GITHUB_OWNER}}/{{GITHUB_REPO}}"

typedef struct rule {
    char *host;
    ch_strvec paths, methods, ports;
    url_path *patterns; /* one for each of `paths` */
    bool insecure, tunnel, deny;
    bool extends;   /* leaves the default rules for its host in force */
    bool essential; /* a default rule that no rule of the user's replaces */
    /* Only a denied rule has these three, which are its exceptions. An allowed rule with "graphql"
     * is stored as two rules: one allows its paths, and one denies them except for that GraphQL. */
    ch_strvec except_paths;
    url_path *except_patterns;
    cJSON *graphql; /* or NULL; see graphql.h */
    char *origin;
    ch_layer layer;
} rule;

/* Start it as {0}. */
typedef struct rule_set {
    rule *items;
    size_t count;
    size_t path_count;
} rule_set;

#define AUTO_RULES CH_CLEANUP(rules_free)
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_RULE(item, set)                                                                       \
    for (const rule *item = (set)->items; item && item < (set)->items + (set)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Checks the rule, and adds a normalised copy. */
int rules_add(rule_set *set, const ch_rule *given, ch_error *err);
/* Gives the denied rule that was added last its exceptions. `graphql` may be NULL. */
int rules_add_exceptions(rule_set *set, const char *const *paths, const cJSON *graphql,
                         ch_error *err);
/* Adds a rule as network.json has it. */
int rules_add_json(rule_set *set, const json_document *document, const cJSON *item, bool deny,
                   ch_error *err);
/* Adds the "allowed_rules" and "denied_rules" of an object. */
int rules_read(rule_set *set, const json_document *document, const cJSON *object, ch_error *err);
void rules_write(const rule_set *set, cJSON *object);
void rules_free(rule_set *set);

/* Borrows the rule's strings. */
ch_rule rule_entry(const rule *item);
cJSON *rule_json(const rule *item);
/* "example.com (GET; /v3*)", for people. */
char *rule_text(const rule *item);
/* Whether `wide` applies to every request that `narrow` does. When that is hard to prove, it
 * returns false. */
bool rule_covers(const rule *wide, const rule *narrow);

typedef struct verdict {
    bool allowed;
    const rule *rule; /* that allows or denies it; NULL if none applies */
    const char *why;
    bool named; /* a rule that allows it names the host exactly, so it may be a private one */
    const rule *graphql; /* if not NULL, the request's GraphQL must pass this rule too */
} verdict;

/* For a rule with `graphql`, this says whether the request's GraphQL must pass it. */
bool rule_matches(const rule *item, const char *method, const url *target);
verdict rules_judge(const rule_set *set, const char *method, const url *target);
/* Judges a CONNECT. `allowed` means that it passes as a tunnel, without being decrypted. Otherwise
 * the proxy intercepts it, and judges each request inside. */
verdict rules_judge_tunnel(const rule_set *set, const url *target);
/* Whether any rule allows something on this host and port. */
bool rules_allow_port(const rule_set *set, const url *target);
/* Whether an allowing rule names this very address, or its loopback as "localhost". */
bool rules_name_address(const rule_set *set, const char *address, const url *target);
/* The rule that would allow just this, as JSON. */
cJSON *rule_proposal(const url *target);
/* What to give --allow-host for it. */
char *rule_argument(const url *target);

#endif
