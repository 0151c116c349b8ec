/* Decides whether a field of GitHub's GraphQL schema may reach beyond one repository. An ID does
 * not show which repository it belongs to, so a field that takes one is allowed. */
#include "graphql.h"

#include "util/text.h"

static const char *const query_fields[] = {
    "repository", "search",   "viewer",     "node",   "nodes",    "rateLimit", "meta",
    "license",    "licenses", "__typename", "__type", "__schema", NULL};

/* Fields of a user or organization that lead to other repositories. A query can reach them through
 * the author of any issue. */
static const char *const fields_to_elsewhere[] = {"repositories",
                                                  "repositoriesContributedTo",
                                                  "topRepositories",
                                                  "starredRepositories",
                                                  "watching",
                                                  "forks",
                                                  "pinnedItems",
                                                  "pinnableItems",
                                                  "itemShowcase",
                                                  "gist",
                                                  "gists",
                                                  "gistComments",
                                                  "issueComments",
                                                  "contributionsCollection",
                                                  "repositoryDiscussions",
                                                  "repositoryDiscussionComments",
                                                  NULL};

static const char *const mutations_of_elsewhere[] = {"createRepository", "cloneTemplateRepository",
                                                     "startRepositoryMigration", "transferIssue",
                                                     NULL};

/* Returns an argument's value. For a variable, that is the value given for it, or its default. */
static const cJSON *member(const cJSON *object, const char *name,
                           const graphql_variables *variables)
{
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(object, name);
    if (!cJSON_IsRaw(value))
        return value;
    const cJSON *given = cJSON_GetObjectItemCaseSensitive(variables->given, value->valuestring);
    return given ? given
                 : cJSON_GetObjectItemCaseSensitive(variables->defaults, value->valuestring);
}

static bool names_repository(const char *repository, const cJSON *arguments,
                             const graphql_variables *variables)
{
    const char *owner = cJSON_GetStringValue(member(arguments, "owner", variables));
    const char *name = cJSON_GetStringValue(member(arguments, "name", variables));
    CH_AUTO char *both = owner && name ? ch_format("%s/%s", owner, name) : NULL;
    return ch_equal_any_case(both, repository);
}

static bool widens_search(const char *word)
{
    CH_EACH_STRING (scope, CH_LIST("repo:", "org:", "user:", "owner:"))
        if (strcasestr(word, scope))
            return true;
    return ch_list_has(CH_LIST("OR", "NOT"), word) || *word == '@';
}

/* A server may also end a word at a quote, at a control character or at one of Unicode's spaces. */
static bool has_widening_part(const char *word)
{
    CH_AUTO char *text = ch_copy(word);
    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || (unsigned char)*at > '~' || *at == '"')
            *at = ' ';
    CH_AUTO_STRVEC ch_strvec parts = {0};
    ch_strvec_split(&parts, text, " ");
    CH_EACH_STRING (part, ch_strvec_list(&parts))
        if (widens_search(part))
            return true;
    return false;
}

/* It needs repo:OWNER/NAME outside quotes, and no word that adds to that or cancels it. */
static bool searches_repository(const char *repository, const char *query)
{
    if (!query || strchr(query, '\\'))
        return false;
    CH_AUTO char *text = ch_copy(query);
    bool quoted = false, found = false;
    for (char *at = text; *at; at++) {
        quoted ^= *at == '"';
        if (quoted)
            *at = '"';
    }
    CH_AUTO_STRVEC ch_strvec words = {0};
    ch_strvec_split(&words, text, " ()\t\r\n");
    CH_EACH_STRING (word, ch_strvec_list(&words)) {
        if (ch_equal_any_case(ch_skip_prefix(word, "repo:"), repository))
            found = true;
        else if (ch_equal(word, "-") || has_widening_part(word))
            return false;
    }
    return found && !quoted;
}

/* Of all mutations, only createCommitOnBranch takes a repository by name. */
static bool commits_elsewhere(const char *repository, const cJSON *arguments,
                              const graphql_variables *variables)
{
    const cJSON *branch = member(member(arguments, "input", variables), "branch", variables);
    const cJSON *name = member(branch, "repositoryNameWithOwner", variables);
    return name && !ch_equal_any_case(cJSON_GetStringValue(name), repository);
}

static bool stays_within(const char *repository, const graphql_node *field, graphql_place place,
                         const graphql_variables *variables)
{
    if (place == GRAPHQL_IN_MUTATION)
        return !ch_list_has(mutations_of_elsewhere, field->name) &&
               !commits_elsewhere(repository, field->values, variables);
    if (place == GRAPHQL_IN_VIEWER)
        return !field->children;
    if (ch_equal(field->name, "repository") && field->values)
        return names_repository(repository, field->values, variables);
    if (place == GRAPHQL_BELOW)
        return !ch_list_has(fields_to_elsewhere, field->name);
    if (ch_equal(field->name, "search"))
        return searches_repository(repository,
                                   cJSON_GetStringValue(member(field->values, "query", variables)));
    return ch_list_has(query_fields, field->name);
}

int graphql_check_repository(const char *repository, const graphql_node *field, graphql_place place,
                             const graphql_variables *variables, ch_error *err)
{
    if (!*repository)
        return ch_fail(err, "GraphQL is held to the origin repository, but this project has none "
                            "on GitHub");
    if (stays_within(repository, field, place, variables))
        return 0;
    return ch_fail(err, "the GraphQL field %.100s may reach past the repository %s", field->name,
                   repository);
}
