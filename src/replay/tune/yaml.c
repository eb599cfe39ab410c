#include <inttypes.h>

#include "base/json_text.h"
#include "replay/naming.h"
#include "replay/tune/tuning.h"

/* Bare if YAML can take it for nothing else; otherwise as a JSON string, which YAML reads too. */
static void print_scalar(FILE *output, span value) {
    char buffer[8192];
    struct text text = text_over(buffer, sizeof buffer);
    bool is_plain = value.length > 0 && !span_equal_folded(value, SPAN("null"));
    for (size_t i = 0; i < value.length; i++) {
        const char c = ascii_lower(value.data[i]);
        is_plain &=
            (c >= 'a' && c <= 'z') || (i > 0 && (ascii_is_digit(c) || c == '-' || c == '_'));
    }
    (is_plain ? text_add : text_add_json_string)(&text, value);
    fwrite(text.data, 1, text.length, output);
}

static void print_numbers(FILE *output, const char *indent, const struct rule *rule) {
    const enum algorithm algorithm = rule->terms.algorithm;
    if (algorithm == ALGORITHM_CONCURRENCY) {
        fprintf(output, "%smax: %" PRIu64 "\n", indent, rule->capacity);
        return;
    }
    fprintf(output, "%srate: %s\n", indent, rate_words(rule->rate).text);
    if (algorithm == ALGORITHM_TOKEN_BUCKET && rule->capacity > 0) {
        fprintf(output, "%sburst: %" PRIu64 "\n", indent, rule->capacity);
    } else if (algorithm == ALGORITHM_LEAKY_BUCKET && rule->capacity > 0) {
        fprintf(output, "%squeue: %" PRIu64 "\n", indent, rule->capacity - 1);
    }
}

static const struct rule *rule_to_print(const struct advice *advice) {
    return advice->evidence == EVIDENCE_ENOUGH ? &advice->proposal : &advice->demand->rule->rule;
}

static void print_limit(FILE *output, const struct limit_tuning *tuned) {
    const struct policy_limit *limit = tuned->limit;
    const enum algorithm algorithm = limit->own.rule.terms.algorithm;
    fputs("  ", output);
    print_scalar(output, limit->name);
    fputs(":\n", output);
    if (algorithm != ALGORITHM_TOKEN_BUCKET) {
        fprintf(output, "    algorithm: %s\n", algorithm_name(algorithm));
    }
    print_numbers(output, "    ", rule_to_print(&tuned->advice[0]));
    fputs(limit->key.count > 1 ? "    key: [" : "    key: ", output);
    for (size_t i = 0; i < limit->key.count; i++) {
        fputs(i > 0 ? ", " : "", output);
        print_scalar(output, limit->key.items[i].label);
    }
    fputs(limit->key.count > 1 ? "]\n" : "\n", output);
    for (size_t i = 0; i < limit->plan_count; i++) {
        fputs(i == 0 ? "    plans:\n      " : "      ", output);
        print_scalar(output, limit->plans[i].plan);
        fputs(limit->plans[i].unlimited ? ": unlimited\n" : ":\n", output);
        if (!limit->plans[i].unlimited) {
            print_numbers(output, "        ", rule_to_print(&tuned->advice[1 + i]));
        }
    }
}

bool tuning_print_yaml(FILE *output, const struct tuning *tuning) {
    bool any = false;
    for (size_t i = 0; i < tuning->replay.policy->limits.count; i++) {
        const struct limit_tuning *tuned = &tuning->limits[i];
        bool has_proposal = false;
        for (size_t j = 0; tuned->advice != NULL && j < tuned->rule_count; j++) {
            has_proposal |= tuned->advice[j].evidence == EVIDENCE_ENOUGH;
        }
        if (has_proposal) {
            fputs(any ? ""
                      : "# To paste. Keep each limit's other settings, such as cost and exempt.\n"
                        "limits:\n",
                  output);
            print_limit(output, tuned);
            any = true;
        }
    }
    return any;
}
