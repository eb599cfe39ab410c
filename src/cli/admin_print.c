#include "cli/admin_print.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

/* Empty when it is absent. */
static const char *text_of(const json_t *object, const char *name) {
    const char *text = json_string_value(json_object_get(object, name));
    return text != NULL ? text : "";
}

static long long number_of(const json_t *object, const char *name) {
    return json_integer_value(json_object_get(object, name));
}

static bool has(const json_t *object, const char *name) {
    const json_t *member = json_object_get(object, name);
    return member != NULL && !json_is_null(member);
}

/* The two largest units, as in 1h59m. */
static void print_duration(long long seconds) {
    const long long lengths[] = {86400, 3600, 60, 1};
    size_t unit = 0;
    while (unit < 3 && seconds < lengths[unit]) {
        unit++;
    }
    printf("%lld%c", seconds / lengths[unit], "dhms"[unit]);
    if (unit < 3 && seconds % lengths[unit] >= lengths[unit + 1]) {
        printf("%lld%c", seconds % lengths[unit] / lengths[unit + 1], "dhms"[unit + 1]);
    }
}

static void print_time_from_now(long long time_ms) {
    const long long distance_ms = time_ms - clock_now().wall_ns / MILLISECOND_NS;
    print_duration(((distance_ms < 0 ? -distance_ms : distance_ms) + 500) / 1000);
}

static void print_term(const json_t *order) {
    if (has(order, "expiresAtMs")) {
        fputs("for another ", stdout);
        print_time_from_now(number_of(order, "expiresAtMs"));
    } else {
        fputs("with no end", stdout);
    }
    printf("%s%s%s (id %s)\n", has(order, "automatic") ? ", automatically" : "",
           has(order, "reason") ? ": " : "", text_of(order, "reason"), text_of(order, "id"));
}

static void print_subject(const json_t *order) {
    printf("%s %s", text_of(order, has(order, "limit") ? "limit" : "kind"),
           text_of(order, "subject"));
}

static void print_override_numbers(const json_t *order) {
    printf("%s%s%s", has(order, "unlimited") ? "unlimited, " : "", text_of(order, "rate"),
           has(order, "rate") ? ", " : "");
    const char *const sizes[] = {"burst", "queue", "max"};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        if (has(order, sizes[i])) {
            printf("%s %lld, ", sizes[i], number_of(order, sizes[i]));
        }
    }
}

void print_ban(const json_t *order) {
    print_subject(order);
    fputs(" is banned ", stdout);
    print_term(order);
}

void print_lifted(const json_t *order) {
    fputs("Lifted: ", stdout);
    print_subject(order);
    putchar('\n');
}

void print_orders(const json_t *answer) {
    const bool are_bans = has(answer, "bans");
    const json_t *list = json_object_get(answer, are_bans ? "bans" : "overrides");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *order = json_array_get(list, i);
        if (are_bans) {
            print_ban(order);
            continue;
        }
        print_subject(order);
        fputs(": ", stdout);
        print_override_numbers(order);
        print_term(order);
    }
    if (json_array_size(list) == 0) {
        puts(are_bans ? "No ban is in force." : "No override is in force.");
    }
}

static void print_rule(const json_t *report) {
    const char *algorithm = text_of(report, "algorithm");
    fputs(has(report, "unlimited") ? "unlimited" : text_of(report, "rate"), stdout);
    if (strcmp(algorithm, "token_bucket") == 0) {
        printf(", burst %lld", number_of(report, "capacity"));
    } else if (strcmp(algorithm, "concurrency") == 0) {
        printf("%lld at once", number_of(report, "capacity"));
    } else if (*algorithm != '\0') {
        printf(", %s", algorithm);
    }
    printf("%s%s%s\n", has(report, "plan") ? ", plan " : "", text_of(report, "plan"),
           has(report, "shadow") ? ", in shadow" : "");
}

static void print_standing(const json_t *report) {
    if (has(report, "exempt") || has(report, "unavailable") || has(report, "unlimited")) {
        puts(has(report, "exempt")      ? "exempt"
             : has(report, "unlimited") ? "not counted"
                                        : "unknown, as Redis does not answer");
        return;
    }
    const bool counts_slots = !has(report, "rate");
    const json_t *brownout = json_object_get(report, "brownout");
    printf("%lld of %lld left", number_of(report, "remaining"),
           number_of(brownout != NULL ? brownout : report, "capacity"));
    if (!has(report, "retryAfterSec")) {
        fputs("; REFUSING every request", stdout);
    } else if (number_of(report, "retryAfterSec") > 0) {
        fputs(counts_slots ? "; REFUSING until a request ends" : "; REFUSING for ", stdout);
        if (!counts_slots) {
            print_duration(number_of(report, "retryAfterSec"));
        }
    }
    if (number_of(report, "resetAfterSec") > 0 && !counts_slots) {
        fputs("; as new in ", stdout);
        print_duration(number_of(report, "resetAfterSec"));
    }
    putchar('\n');
}

static void print_limit(const json_t *report, const char *indent) {
    printf("%s%s [%s]: ", indent, text_of(report, "limit"), text_of(report, "key"));
    print_standing(report);
    printf("%s  rule: ", indent);
    print_rule(report);
    const json_t *brownout = json_object_get(report, "brownout");
    if (brownout != NULL) {
        printf("%s  brownout: shrunk to %lld%% while upstream %s is overloaded\n", indent,
               number_of(brownout, "percent"), text_of(brownout, "upstream"));
    }
    const json_t *override = json_object_get(report, "override");
    if (override != NULL) {
        printf("%s  override%s: ", indent,
               has(report, "overrideUnfit") ? " (IGNORED, as it no longer fits the limit)" : "");
        print_override_numbers(override);
        print_term(override);
    }
}

void print_key(const json_t *report) {
    print_limit(report, "");
    if (has(report, "ban")) {
        fputs("  BANNED ", stdout);
        print_term(json_object_get(report, "ban"));
    }
}

static void print_client(const json_t *answer) {
    const char *const names[] = {"user", "tenant", "api_key", "plan", "ip"};
    const char *separator = "";
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (has(answer, names[i])) {
            printf("%s%s %s", separator, names[i], text_of(answer, names[i]));
            separator = ", ";
        }
    }
    const bool is_named = has(answer, "user") || has(answer, "tenant");
    puts(is_named && !has(answer, "plan")
             ? " (no plan is known; if its tokens have one, add --plan)"
             : "");
}

static void print_refusal(const json_t *refusal) {
    const long long count = number_of(refusal, "count");
    printf("  %s: %lld time%s, last ", text_of(refusal, "limit"), count, count == 1 ? "" : "s");
    print_time_from_now(number_of(refusal, "lastAtMs"));
    fputs(" ago, first ", stdout);
    print_time_from_now(number_of(refusal, "firstAtMs"));
    puts(" ago");
}

static void print_listed_ban(const json_t *order) {
    fputs("  ", stdout);
    print_ban(order);
}

static void print_denial(const json_t *route) {
    const char *name = json_is_string(route) ? json_string_value(route) : "";
    printf("  %s\n", strcmp(name, "*") == 0 ? "every route" : name);
}

static void print_listed_limit(const json_t *report) {
    print_limit(report, "  ");
}

static void print_other_limit(const json_t *report) {
    const json_t *parts = json_object_get(report, "keyParts");
    printf("  %s, by", text_of(report, "limit"));
    for (size_t i = 0; i < json_array_size(parts); i++) {
        printf(" %s", json_string_value(json_array_get(parts, i)));
    }
    fputs(": ", stdout);
    print_rule(report);
}

static void print_section(const json_t *list, const char *heading, void (*print)(const json_t *)) {
    if (json_array_size(list) > 0) {
        printf("\n%s\n", heading);
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        print(json_array_get(list, i));
    }
}

void print_why(const json_t *answer) {
    const json_t *refusals = json_object_get(answer, "refusals");
    print_client(answer);
    print_section(json_object_get(answer, "bans"), "Bans:", print_listed_ban);
    print_section(json_object_get(answer, "deniedOn"),
                  "An ip list denies this address on:", print_denial);
    print_section(refusals, "Refused lately, by this instance:", print_refusal);
    if (json_array_size(refusals) == 0) {
        puts("\nThis instance remembers no refusal in the last hour.");
    }
    print_section(json_object_get(answer, "limits"), "Limits:", print_listed_limit);
    print_section(
        json_object_get(answer, "otherLimits"),
        "Limits whose key is not known here (see `headgate key show`):", print_other_limit);
}
