/* Clients who arrive at random whether or not they are answered, and give up after two seconds. It
 * takes a `pool` through the phases below, by way of a gateway, and prints
 *
 *   second TIME CAPACITY SERVED CRITICAL_ARRIVED CRITICAL_SERVED      for each second
 *   phase NAME END USEFUL% CRITICAL% CRITICAL_P99_MS REFUSED STATE_CHANGES LAST_CHANGE_S
 *
 *   crowd GATEWAY_PORT POOL_PORT
 */
#include <err.h>
#include <math.h>
#include <stdio.h>

#include "upstream/call.h"
#include "upstream/keeper.h"

#define PATIENCE_NS (2 * SECOND_NS)

enum { WORKERS = 8, SERVED_PER_WORKER = 50, SECONDS_MAX = 128, CRITICAL_MAX = 8192 };

static struct phase {
    const char *name;
    double load; /* as a share of the full pool's capacity */
    unsigned workers;
    unsigned seconds;
    unsigned retries; /* at once, after a refusal */

    unsigned served;
    unsigned refused;
    unsigned critical_arrived;
    unsigned critical_served;
    unsigned state_changes;
    double last_change_s;
    double critical_ms[CRITICAL_MAX];
} phases[] = {
    {"calm", 0.5, WORKERS, .seconds = 8},      {"0.8x", 0.8, WORKERS, .seconds = 8},
    {"1x", 1, WORKERS, .seconds = 8},          {"2x", 2, WORKERS, .seconds = 8},
    {"4x", 4, WORKERS, .seconds = 8},          {"10x", 10, WORKERS, .seconds = 8},
    {"halved", 4, WORKERS / 2, .seconds = 8},  {"restored", 4, WORKERS, .seconds = 8},
    {"retrying", 2, WORKERS, 8, .retries = 5}, {"calm_again", 0.5, WORKERS, .seconds = 12},
};

static struct {
    unsigned capacity, served, critical_arrived, critical_served;
} seconds[SECONDS_MAX];

struct visit {
    struct phase *phase;
    int64_t arrived_ns;
    bool critical;
    unsigned retries;
    struct head head;
    struct arena arena;
    struct call call;
    struct timer patience;
    struct task next;
    struct pool *pool;
    char path[32];
};

static struct loop *loop;
static struct pool *gateway;
static struct phase *phase;
static int64_t start_ns;
static int64_t phase_start_ns;
static unsigned seed = 1;

static size_t second_of(int64_t time_ns) {
    return (size_t)((time_ns - start_ns) / SECOND_NS);
}

static double chance(void) {
    return (rand_r(&seed) + 1.0) / (RAND_MAX + 2.0);
}

static void forget(struct task *task) {
    struct visit *visit = OWNER_OF(task, struct visit, next);
    arena_release(&visit->arena);
    free(visit);
}

static void end(struct visit *visit) {
    call_close(&visit->call);
    loop_cancel_timer(loop, &visit->patience);
    visit->next.run = forget;
    loop_defer(loop, &visit->next);
}

static void note_state(span word) {
    static char state = 'n';
    const char now = (char)(span_equal(word, SPAN("severe")) ? 'v'
                            : word.length > 0                ? word.data[0]
                                                             : 'n');
    /* Answers overtake each other, so one that was sent before the last change does not count. */
    const double time_s = (double)(loop->now.monotonic_ns - phase_start_ns) / SECOND_NS;
    if (now != state && (phase->state_changes == 0 || time_s > phase->last_change_s + 0.1)) {
        state = now;
        phase->state_changes++;
        phase->last_change_s = time_s;
    }
}

static void send_request(struct task *task);

static void on_head(void *owner, struct head *head) {
    struct visit *visit = owner;
    const int64_t now_ns = loop->now.monotonic_ns;
    if (head->status != 200 && visit->retries-- > 0) {
        call_close(&visit->call);
        loop_defer(loop, &visit->next);
        return;
    }
    if (head->status != 200) {
        visit->phase->refused++;
    } else if (visit->pool == gateway) {
        note_state(fields_value(head->fields, SPAN("X-Overload-State")));
        phase->served++;
        seconds[second_of(now_ns)].served++;
        seconds[second_of(visit->arrived_ns)].critical_served += visit->critical;
        if (visit->critical && visit->phase->critical_served < CRITICAL_MAX) {
            visit->phase->critical_ms[visit->phase->critical_served++] =
                (double)(now_ns - visit->arrived_ns) / MILLISECOND_NS;
        }
    }
    end(visit);
}

static void on_failure(void *owner, enum call_failure failure) {
    (void)failure;
    end(owner);
}

static void send_request(struct task *task) {
    static const struct call_events events = {.on_head = on_head, .on_failure = on_failure};
    struct visit *visit = OWNER_OF(task, struct visit, next);
    /* With HEAD, each answer ends at its head and leaves the connection fit for the next. */
    visit->head =
        (struct head){SPAN("HEAD"), span_of(visit->path), .content_length = LENGTH_UNSTATED};
    if (call_start(&visit->call, visit->pool, &visit->head, &visit->arena, &events, visit) !=
        CALL_OK) {
        end(visit);
    }
}

/* With a reset, since ports that linger in TIME_WAIT would soon make connecting the bottleneck. */
static void give_up(struct timer *timer) {
    struct visit *visit = OWNER_OF(timer, struct visit, patience);
    if (visit->call.stream != NULL) {
        socket_reset(&visit->call.pooled->client.socket);
    }
    end(visit);
}

static struct visit *visit_new(struct pool *pool) {
    struct visit *visit = malloc(sizeof *visit);
    INVARIANT(visit != NULL);
    *visit = (struct visit){phase,
                            loop->now.monotonic_ns,
                            .retries = phase->retries,
                            .patience.on_due = give_up,
                            .next.run = send_request,
                            .pool = pool};
    loop_set_timer(loop, &visit->patience, PATIENCE_NS);
    loop_defer(loop, &visit->next);
    return visit;
}

static void on_arrival(struct timer *timer) {
    const double gap_s = -log(chance()) / (phase->load * WORKERS * SERVED_PER_WORKER);
    timer_set(&loop->timers, timer, timer->deadline_ns + (int64_t)(gap_s * SECOND_NS));
    const double rank = chance();
    struct visit *visit = visit_new(gateway);
    visit->critical = rank < 0.04;
    snprintf(visit->path, sizeof visit->path, "/%s",
             visit->critical ? "critical"
             : rank < 0.7    ? "normal"
                             : "low");
    phase->critical_arrived += visit->critical;
    seconds[second_of(visit->arrived_ns)].critical_arrived += visit->critical;
}

PRINTF_LIKE(1) static void ignore(const char *format, ...) {
    (void)format;
}

static struct pool *pool_for(const char *port_text, struct resolver *resolver) {
    uint64_t port = 0;
    if (!span_to_u64(span_of(port_text), &port)) {
        errx(2, "%s is not a port", port_text);
    }
    const struct upstream_server server = {"127.0.0.1", (uint16_t)port,
                                           .authority = SPAN("localhost")};
    struct upstream *upstream = upstream_new(&(struct upstream_settings){
        "bench", &server, 1, .connect_timeout_ns = PATIENCE_NS, .notice = ignore});
    struct keeper *keeper = keeper_new(loop, resolver, upstream);
    while (!keeper_is_ready(keeper)) {
        loop_turn(loop);
    }
    return pool_new(loop, upstream);
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report(void) {
    unsigned second = 0;
    for (struct phase *past = phases; past < phases + COUNT_OF(phases); past++) {
        for (const unsigned last = second + past->seconds; second < last; second++) {
            printf("second %u %u %u %u %u\n", second, past->workers * SERVED_PER_WORKER,
                   seconds[second].served, seconds[second].critical_arrived,
                   seconds[second].critical_served);
        }
        qsort(past->critical_ms, past->critical_served, sizeof(double), compare);
        printf("phase %s %u %.1f %.1f %.1f %u %u %.1f\n", past->name, second,
               100.0 * past->served / past->seconds / past->workers / SERVED_PER_WORKER,
               100.0 * past->critical_served / past->critical_arrived,
               past->critical_ms[past->critical_served * 99 / 100], past->refused,
               past->state_changes, past->last_change_s);
    }
}

static void run_until(int64_t end_ns) {
    while (loop->now.monotonic_ns < end_ns) {
        loop_turn(loop);
    }
}

int main(int count, char **arguments) {
    const char *failure = NULL;
    loop = loop_new(LOOP_FASTEST);
    struct resolver *resolver = loop == NULL ? NULL : resolver_new(loop, NULL, &failure);
    if (count != 3 || resolver == NULL) {
        errx(2, "usage: crowd GATEWAY_PORT POOL_PORT");
    }
    gateway = pool_for(arguments[1], resolver);
    struct pool *control = pool_for(arguments[2], resolver);
    struct timer arrival = {.on_due = on_arrival};
    start_ns = phase_start_ns = loop->now.monotonic_ns;
    loop_set_timer(loop, &arrival, 10 * MILLISECOND_NS);
    for (size_t i = 0; i < COUNT_OF(phases); i++) {
        phase = &phases[i];
        struct visit *resize = visit_new(control);
        snprintf(resize->path, sizeof resize->path, "/workers/%u", phase->workers);
        run_until(phase_start_ns + phase->seconds * SECOND_NS);
        phase_start_ns += phase->seconds * SECOND_NS;
    }
    loop_cancel_timer(loop, &arrival);
    report();
    return EXIT_SUCCESS;
}
