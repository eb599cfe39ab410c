/* Any line is refused, or gives an entry that a replay can take and name as plain text. */
#include "replay/log/window.h"
#include "replay/naming.h"
#include "replay/tally.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char yaml[] =
    "auth: {jwt: {secret: fuzzing}}\n"
    "trusted_proxies: [10.0.0.0/8]\n"
    "limits:\n"
    "  a: {rate: 1/day, key: [user, path, 'cookie:s', 'body:a'], cost: {from: 'query:n', default: "
    "1}}\n"
    "  b: {algorithm: concurrency, max: 1, key: [host, method, 'header:User-Agent']}\n"
    "routes: [{match: /*, auth: [jwt, anonymous], limits: [a, b], respond: {status: 200}}]\n";

static void check_name(struct words name) {
    for (const char *c = name.text; *c != '\0'; c++) {
        INVARIANT((uint8_t)*c >= ' ' && *c != '\x7f');
    }
}

static void replay_entry(void *context, const struct log_entry *entry) {
    struct tally *tally = context;
    const struct pipeline *pipeline = &tally->driver->pipeline;
    tally_add(tally, entry);
    check_name(key_words(tally->policy, NULL, tally->client));
    for (size_t i = 0; i < pipeline->check_count; i++) {
        check_name(key_words(tally->policy, pipeline->checks[i].limit, pipeline->checks[i].key));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct policy *policy;
    static struct arena arena;
    static struct log_wants wants;
    if (policy == NULL) {
        policy = policy_parse(span_of(yaml), "fuzz.yaml", stderr);
        INVARIANT(policy != NULL);
        add_wants(policy, &wants, &arena);
    }
    struct line_reader reader = {.wants = &wants};
    if (line_read(&reader, (span){(const char *)data, size}) == NULL) {
        struct window window = {.visit = replay_entry, .context = tally_new(policy)};
        window_release(&window, reader.entry.facts.time_us / SECOND_US);
        window_add(&window, &reader.entry);
        window_release(&window, INT64_MAX);
        tally_free(window.context);
    }
    line_reader_release(&reader);
    return 0;
}
