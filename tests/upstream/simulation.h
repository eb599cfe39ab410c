/* A gate before an upstream with a pool of workers and a FIFO queue, in virtual time. */
#pragma once

#include "io/timer.h"
#include "upstream/overload/gate.h"

/* A test may change these between two runs. */
struct world {
    unsigned workers;
    double service_ms;         /* the mean of the usual route */
    bool exponential;          /* service times vary that much; otherwise by a fifth */
    double slow_share;         /* of requests go to a route that takes twenty times as long */
    double poll_share;         /* of requests wait ten seconds and use no worker */
    bool refuses;              /* with no free worker the upstream answers 503 at once */
    double error_share;        /* of requests get 429 from the upstream whatever the load */
    double timeout_ms;         /* clients leave after this, unless 0; the upstream works on */
    double per_second;         /* arrivals: a twentieth critical, a third low */
    unsigned brownout_percent; /* of arrivals pass their limits while the state is not normal */
};

struct results {
    unsigned arrived[GATE_PRIORITIES];
    unsigned served[GATE_PRIORITIES];
    unsigned shed;
    unsigned critical_shed;
    unsigned refused; /* by the upstream */
    double utilisation;
    double critical_p99_ms; /* on the usual route */
    unsigned changes;
    double last_change_s;
};

struct simulation;

struct simulation *simulation_new(struct world *world, struct gate_settings settings,
                                  unsigned seed);
struct results simulation_run(struct simulation *simulation, double seconds);
struct gate *simulation_gate(struct simulation *simulation);
void simulation_free(struct simulation *simulation);

/* How many requests a second the world's upstream can serve. */
double world_capacity(const struct world *world);
