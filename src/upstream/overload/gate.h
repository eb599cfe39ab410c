/* Admission to one upstream, shared by all threads: its slots, the queue for them, and its state.
 * Time is an argument, and it does no I/O. */
#pragma once

#include "base/list.h"
#include "upstream/overload/capacity.h"
#include "upstream/overload/strain.h"

enum gate_priority { GATE_LOW, GATE_NORMAL, GATE_CRITICAL, GATE_PRIORITIES };

/* For each priority, so that a crowd of one leaves room for the others. */
enum { GATE_WAITING_MAX = 10000 };

struct gate_settings {
    bool automatic;
    unsigned max_concurrency; /* 0 if automatic, or if there is no limit */
    int64_t max_wait_ns;
};

/* One request's place at the gate. The caller sets the first two and the route, and zeroes the
 * rest. */
struct gate_pass {
    enum gate_priority priority;
    /* It has a slot now. Called on any thread, with the gate's lock held. */
    void (*on_granted)(struct gate_pass *pass);

    struct departure departure;
    struct link link;
    int64_t arrived_ns;
    int64_t max_wait_ns; /* as it was then, whatever a reload makes of it; 0 if it never waited */
    int64_t granted_ns;
    bool holds_slot;
};

enum gate_answer { GATE_GRANTED, GATE_WAITING, GATE_SHED };

struct gate;

/* With no limit at first. NULL when memory has run out. The control thread holds and releases. */
struct gate *gate_new(void);
struct gate *gate_retain(struct gate *gate);
void gate_release(struct gate *gate);

void gate_configure(struct gate *gate, const struct gate_settings *settings, int64_t now_ns);

/* Unless the answer is GATE_SHED, gate_leave must follow; for a waiting pass, by its max_wait. */
enum gate_answer gate_enter(struct gate *gate, struct gate_pass *pass, int64_t now_ns);

/* Gives up the slot or the wait. `sample` is NULL if nothing was learnt. Afterwards on_granted does
 * not fire. */
void gate_leave(struct gate *gate, struct gate_pass *pass, const struct sample *sample,
                int64_t now_ns);

/* The client has gone before any answer. If the queue is to blame, the slot stays taken for a
 * while, as the upstream may still be at work. gate_leave must follow. */
void gate_abandon(struct gate *gate, struct gate_pass *pass, int64_t now_ns);

/* A request has met a limit that brownout has shrunk to `percent`. */
void gate_note_brownout(struct gate *gate, bool allowed, unsigned percent);

/* About twenty times a second. Returns the reason if the state in force has changed, or NULL. */
const char *gate_tick(struct gate *gate, int64_t now_ns);

/* The state in force. It takes no lock. */
enum overload_state gate_state(const struct gate *gate);

/* Puts a state in force whatever the load, until OVERLOAD_STATES is pinned. */
void gate_pin(struct gate *gate, enum overload_state state);

struct gate_status {
    enum overload_state state;
    bool pinned;
    bool automatic;
    unsigned limit; /* 0 for none; then nothing is counted */
    unsigned in_flight;
    size_t waiting;
    uint64_t shed;
};

struct gate_status gate_status(struct gate *gate);
