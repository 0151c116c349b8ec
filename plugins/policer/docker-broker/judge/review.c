#include "review.h"

#include "util/text.h"

/* The message of a variadic function whose last named parameter is `format`. */
#define FORMATTED(name)                                                                            \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    CH_AUTO char *name = ch_vformat(format, arguments);                                            \
    va_end(arguments)

static int stop(struct review *review, int status, const char *message)
{
    review->status = status;
    return ch_fail(&review->err, "%s", message);
}

const struct fact *ask_engine(struct review *review, const char *method, const cJSON *body,
                              const char *format, ...)
{
    FORMATTED(target);
    CH_AUTO char *text = body ? write_json(body) : NULL;
    size_t count = 0;
    for (const struct fact *fact = *review->facts; fact; fact = fact->next, count++)
        if (ch_equal(fact->method, method) && ch_equal(fact->target, target) &&
            ch_equal(fact->body, text))
            return fact;
    if (count == QUESTION_LIMIT) {
        refuse(review, "the request needs over %d look-ups", QUESTION_LIMIT);
        return NULL;
    }
    struct fact *question = ch_alloc(sizeof *question);
    *question = (struct fact){*review->facts, method, CH_TAKE(target), CH_TAKE(text)};
    *review->facts = question;
    return NULL;
}

int pass_engine_error(struct review *review, const struct fact *fact)
{
    const char *message = TEXT(fact->json, "message");
    return stop(review, fact->status >= 400 ? fact->status : 502,
                *message ? message : "the engine gave the Docker broker an unexpected answer");
}

int refuse(struct review *review, const char *format, ...)
{
    FORMATTED(message);
    stop(review, 403, message);
    return ch_fail_adding(&review->err, "; no setting allows this");
}

int malformed(struct review *review, const char *format, ...)
{
    FORMATTED(message);
    return stop(review, 403, message);
}

int refuse_if_enforcing(struct review *review, const char *format, ...)
{
    FORMATTED(message);
    if (!review->session->rules.switches.monitor)
        return stop(review, 403, message);
    if (!review->overlooked)
        review->overlooked = CH_TAKE(message);
    return 0;
}

int need_waiver(struct review *review, enum guard guard, const char *format, ...)
{
    FORMATTED(what);
    const char *key = guard_switches[guard].key;
    if (is_sealed(review->session))
        return malformed(review,
                         "%s could get round Airlock or --offline; it needs an open network, and "
                         "\"%s\": false in " RULES_NAME,
                         what, key);
    if (review->session->rules.waived[guard])
        return 0;
    return refuse_if_enforcing(
        review, "%s needs \"%s\": false under \"body_inspection\" in " RULES_NAME, what, key);
}

bool is_sealed(const struct session *session)
{
    return session->network != CH_NETWORK_OPEN;
}

void review_free(struct review *review)
{
    target_free(&review->target);
    free(review->subject);
    free(review->overlooked);
    cJSON_Delete(review->body);
    ch_strvec_free(&review->bases);
    ch_strvec_free(&review->holders);
    *review = (struct review){
        .session = review->session, .method = review->method, .facts = review->facts};
}

void facts_free(struct fact **facts)
{
    while (*facts) {
        struct fact *fact = *facts;
        *facts = fact->next;
        free(fact->target);
        free(fact->body);
        cJSON_Delete(fact->json);
        free(fact);
    }
}

cJSON *member_at(const cJSON *object, const char *const *path)
{
    cJSON *member = NULL;
    CH_EACH_STRING (key, path) {
        member = cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
        object = member;
    }
    return member;
}

const char *text_of(const cJSON *item)
{
    return cJSON_IsString(item) ? item->valuestring : "";
}

void set_text(cJSON *object, const char *key, const char *text)
{
    json_set(object, key, cJSON_CreateString(text));
}

/* NOLINTNEXTLINE(misc-no-recursion): the parser has limited the depth */
static void spell_out_numbers(cJSON *item)
{
    static const double exponent_from = 1e15;
    static const double past_int64 = 0x1p63;
    double value = item->valuedouble;
    if (cJSON_IsNumber(item) && (value >= exponent_from || value <= -exponent_from)) {
        item->type = cJSON_Raw;
        item->valuestring = value >= past_int64 ? ch_format("%lld", (long long)INT64_MAX)
                                                : ch_format("%.0f", value);
    }
    for (cJSON *child = item->child; child; child = child->next)
        spell_out_numbers(child);
}

char *write_json(const cJSON *item)
{
    CH_AUTO_JSON cJSON *copy = cJSON_Duplicate(item, true);
    spell_out_numbers(copy);
    return cJSON_PrintUnformatted(copy);
}
