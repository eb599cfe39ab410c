#include "replay/tune/demand.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "replay/flights.h"
#include "replay/memory.h"

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder != NULL && folder[0] != '\0' ? folder : "/tmp";
}

static void exit_unless(bool done) {
    if (!done) {
        fprintf(stderr, "headgate: cannot use a temporary file in %s: %s; set TMPDIR\n",
                temporary_folder(), strerror(errno));
        exit(EXIT_FAILURE);
    }
}

static FILE *open_temporary(void) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/headgate-XXXXXX", temporary_folder());
    const int descriptor = mkostemp(path, O_CLOEXEC);
    exit_unless(descriptor >= 0);
    unlink(path);
    return or_exit(fdopen(descriptor, "w+"));
}

void demand_add(struct demand *demand, struct sample sample) {
    if (demand->count++ == 0) {
        demand->file = open_temporary();
        demand->first_us = sample.time_us;
    }
    const double cost = (double)(demand->rule->rule.terms.algorithm != ALGORITHM_CONCURRENCY &&
                                         sample.final_cost > sample.cost
                                     ? sample.final_cost
                                     : sample.cost);
    const bool same_second = sample.time_us / SECOND_US == demand->last_us / SECOND_US;
    demand->second_cost = cost + (same_second ? demand->second_cost : 0);
    if (demand->second_cost > demand->busiest_second_cost) {
        demand->busiest_second_cost = demand->second_cost;
    }
    demand->total_cost += cost;
    demand->last_us = sample.time_us;
    demand->key_count = sample.key < demand->key_count ? demand->key_count : sample.key + 1;
    exit_unless(fwrite_unlocked(&sample, sizeof sample, 1, demand->file) == 1);
}

static uint64_t fitted_count(const struct demand *demand) {
    return demand->count * FITTED_PERCENT / 100;
}

int64_t demand_split_us(const struct demand *demand) {
    struct sample sample = {0};
    exit_unless(fseeko(demand->file, (off_t)(fitted_count(demand) * sizeof sample), SEEK_SET) ==
                    0 &&
                fread(&sample, sizeof sample, 1, demand->file) == 1);
    return sample.time_us;
}

void demand_rewind(struct demand *demand) {
    exit_unless(fseeko(demand->file, 0, SEEK_SET) == 0);
    demand->read_count = 0;
}

bool demand_next(struct demand *demand, struct sample *sample) {
    if (demand->read_count == demand->count) {
        return false;
    }
    exit_unless(fread_unlocked(sample, sizeof *sample, 1, demand->file) == 1);
    sample->held_out = demand->read_count++ >= fitted_count(demand);
    return true;
}

void demand_free(struct demand *demand) {
    if (demand->file != NULL) {
        fclose(demand->file);
    }
}

void demand_rehearse(struct demand *demand, const struct rule *rule, outcome_visitor *visit,
                     void *context) {
    struct table *table = or_exit(table_new(16 * TABLE_DEFAULT_MEMORY, (struct hash_secret){0}));
    struct agenda flights = {0};
    struct sample sample;
    for (demand_rewind(demand); demand_next(demand, &sample);) {
        struct key_hash hash = key_hash_start(table);
        key_hash_add(&hash, 0, (span){(const char *)&sample.key, sizeof sample.key});
        const struct check check = {
            .table = table, .rule = rule, .fingerprint = hash.fingerprint, .cost = sample.cost};
        struct outcome outcome;
        struct receipt receipt;
        flights_land(&flights, sample.time_us);
        limit_decide(&check, 1, instant_at(sample.time_us), &outcome, &receipt);
        if (rule->terms.algorithm == ALGORITHM_CONCURRENCY) {
            flights_add(&flights, &receipt, 0, sample.time_us + sample.duration_us);
        } else {
            flights_add(&flights, &receipt, sample.final_cost, sample.time_us);
        }
        visit(context, &sample, &outcome);
    }
    flights_free(&flights);
    table_free(table);
}
