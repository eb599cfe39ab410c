#include "simulation.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"

enum route { USUAL, SLOW, POLL };
enum { SLOW_FACTOR = 20, CRITICAL_SAMPLES_MAX = 100000 };

struct simulation {
    struct world *world;
    struct gate_settings settings;
    struct gate *gate;
    unsigned seed;
    int64_t now_ns;
    struct timers timers;
    struct timer arrival;
    struct timer tick;
    struct link visits;
    struct link backlog; /* inside the upstream */
    unsigned busy;
    struct results results;
    int64_t run_start_ns;
    size_t critical_count;
    double critical_ms[CRITICAL_SAMPLES_MAX];
};

struct visit {
    struct simulation *simulation;
    struct gate_pass pass;
    struct timer timer;
    struct link link;
    struct link backlog_link;
    enum route route;
    int64_t sent_ns;
    struct timer timeout;
    bool abandoned;
};

double world_capacity(const struct world *world) {
    return world->workers * 1000 / world->service_ms /
           (1 - world->slow_share - world->poll_share + world->slow_share * SLOW_FACTOR);
}

static double uniform(struct simulation *simulation) {
    return (rand_r(&simulation->seed) + 1.0) / (RAND_MAX + 2.0);
}

static void after(struct simulation *simulation, struct timer *timer, double ms,
                  void (*on_due)(struct timer *timer)) {
    timer->on_due = on_due;
    timer_set(&simulation->timers, timer, simulation->now_ns + 1 + (int64_t)(ms * 1e6));
}

static void end(struct visit *visit, struct sample *sample) {
    gate_leave(visit->simulation->gate, &visit->pass, sample, visit->simulation->now_ns);
    timer_cancel(&visit->simulation->timers, &visit->timer);
    timer_cancel(&visit->simulation->timers, &visit->timeout);
    link_remove(&visit->link);
    free(visit);
}

static void answer(struct visit *visit, bool pressure) {
    struct simulation *simulation = visit->simulation;
    if (visit->abandoned) {
        end(visit, NULL);
        return;
    }
    simulation->results.refused += pressure;
    simulation->results.served[visit->pass.priority] += !pressure;
    if (visit->pass.priority == GATE_CRITICAL && visit->route == USUAL && !pressure &&
        simulation->critical_count < CRITICAL_SAMPLES_MAX) {
        simulation->critical_ms[simulation->critical_count++] =
            (double)(simulation->now_ns - visit->pass.arrived_ns) / 1e6;
    }
    end(visit, &(struct sample){simulation->now_ns - visit->sent_ns, pressure});
}

static void start_work(struct simulation *simulation);

static void on_worked(struct timer *timer) {
    struct visit *visit = OWNER_OF(timer, struct visit, timer);
    struct simulation *simulation = visit->simulation;
    simulation->busy -= visit->route != POLL;
    answer(visit, false);
    start_work(simulation);
}

static void on_refused(struct timer *timer) {
    answer(OWNER_OF(timer, struct visit, timer), true);
}

static void start_work(struct simulation *simulation) {
    const struct world *world = simulation->world;
    while (simulation->busy < world->workers && !list_is_empty(&simulation->backlog)) {
        struct visit *visit =
            OWNER_OF(list_take_first(&simulation->backlog), struct visit, backlog_link);
        const double spread =
            world->exponential ? -log(uniform(simulation)) : 0.8 + 0.4 * uniform(simulation);
        simulation->busy++;
        after(simulation, &visit->timer,
              world->service_ms * spread * (visit->route == SLOW ? SLOW_FACTOR : 1), on_worked);
    }
}

static void on_sent(struct timer *timer) {
    struct visit *visit = OWNER_OF(timer, struct visit, timer);
    struct simulation *simulation = visit->simulation;
    const struct world *world = simulation->world;
    if (visit->route == POLL) {
        after(simulation, timer, 10000, on_worked);
    } else if (uniform(simulation) < world->error_share ||
               (world->refuses && simulation->busy >= world->workers)) {
        after(simulation, timer, 0.5, on_refused);
    } else {
        list_append(&simulation->backlog, &visit->backlog_link);
        start_work(simulation);
    }
}

static void on_granted(struct gate_pass *pass) {
    struct visit *visit = OWNER_OF(pass, struct visit, pass);
    visit->sent_ns = visit->simulation->now_ns;
    after(visit->simulation, &visit->timer, 0.05, on_sent);
}

static void on_waited_out(struct timer *timer) {
    struct visit *visit = OWNER_OF(timer, struct visit, timer);
    visit->simulation->results.shed++;
    visit->simulation->results.critical_shed += visit->pass.priority == GATE_CRITICAL;
    end(visit, NULL);
}

static void on_timeout(struct timer *timer) {
    struct visit *visit = OWNER_OF(timer, struct visit, timeout);
    struct simulation *simulation = visit->simulation;
    gate_abandon(simulation->gate, &visit->pass, simulation->now_ns);
    gate_leave(simulation->gate, &visit->pass, NULL, simulation->now_ns);
    visit->abandoned = true;
    if (visit->sent_ns == 0) {
        end(visit, NULL);
    }
}

static bool passes_limits(struct simulation *simulation) {
    const unsigned percent = simulation->world->brownout_percent;
    if (percent == 0 || gate_state(simulation->gate) == OVERLOAD_NORMAL) {
        return true;
    }
    const bool allowed = uniform(simulation) * 100 < percent;
    gate_note_brownout(simulation->gate, allowed, percent);
    return allowed;
}

static void on_arrival(struct timer *timer) {
    struct simulation *simulation = OWNER_OF(timer, struct simulation, arrival);
    const struct world *world = simulation->world;
    after(simulation, timer, -log(uniform(simulation)) * 1000 / world->per_second, on_arrival);
    if (!passes_limits(simulation)) {
        return;
    }
    const double rank = uniform(simulation);
    const double kind = uniform(simulation);
    struct visit *visit = calloc(1, sizeof *visit);
    visit->simulation = simulation;
    visit->pass.priority = rank < 0.05 ? GATE_CRITICAL : rank < 0.67 ? GATE_NORMAL : GATE_LOW;
    visit->pass.on_granted = on_granted;
    visit->route = kind < world->slow_share ? SLOW : kind > 1 - world->poll_share ? POLL : USUAL;
    visit->pass.departure.route = visit->route;
    list_append(&simulation->visits, &visit->link);
    simulation->results.arrived[visit->pass.priority]++;
    if (world->timeout_ms > 0) {
        after(simulation, &visit->timeout, world->timeout_ms, on_timeout);
    }
    const enum gate_answer answer = gate_enter(simulation->gate, &visit->pass, simulation->now_ns);
    if (answer == GATE_GRANTED) {
        on_granted(&visit->pass);
    } else {
        after(simulation, &visit->timer,
              answer == GATE_SHED ? 0 : (double)simulation->settings.max_wait_ns / 1e6,
              on_waited_out);
    }
}

static void on_tick(struct timer *timer) {
    struct simulation *simulation = OWNER_OF(timer, struct simulation, tick);
    if (gate_tick(simulation->gate, simulation->now_ns) != NULL) {
        simulation->results.changes++;
        simulation->results.last_change_s =
            (double)(simulation->now_ns - simulation->run_start_ns) / 1e9;
    }
    start_work(simulation);
    after(simulation, timer, 50, on_tick);
}

struct simulation *simulation_new(struct world *world, struct gate_settings settings,
                                  unsigned seed) {
    struct simulation *simulation = calloc(1, sizeof *simulation);
    simulation->world = world;
    simulation->settings = settings;
    simulation->gate = gate_new();
    simulation->seed = seed;
    list_init(&simulation->visits);
    list_init(&simulation->backlog);
    gate_configure(simulation->gate, &settings, 0);
    after(simulation, &simulation->arrival, 0, on_arrival);
    after(simulation, &simulation->tick, 50, on_tick);
    return simulation;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

struct results simulation_run(struct simulation *simulation, double seconds) {
    const int64_t end_ns = simulation->now_ns + (int64_t)(seconds * 1e9);
    double busy_ns = 0;
    simulation->results = (struct results){0};
    simulation->run_start_ns = simulation->now_ns;
    simulation->critical_count = 0;
    while (simulation->now_ns < end_ns) {
        const int64_t next_ns = timers_next_ns(&simulation->timers);
        busy_ns += fmin(simulation->busy, simulation->world->workers) *
                   (double)(next_ns - simulation->now_ns);
        simulation->now_ns = next_ns;
        timers_run(&simulation->timers, next_ns);
    }
    qsort(simulation->critical_ms, simulation->critical_count, sizeof(double), compare);
    simulation->results.critical_p99_ms =
        simulation->critical_ms[simulation->critical_count * 99 / 100];
    simulation->results.utilisation = busy_ns / 1e9 / seconds / simulation->world->workers;
    return simulation->results;
}

struct gate *simulation_gate(struct simulation *simulation) {
    return simulation->gate;
}

void simulation_free(struct simulation *simulation) {
    LIST_FOR_EACH (link, &simulation->visits) {
        free(OWNER_OF(link, struct visit, link));
    }
    gate_release(simulation->gate);
    free(simulation);
}
