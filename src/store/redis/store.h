/* The store in Redis: a teller, driven by one thread's loop and client. */
#pragma once

#include "limit/redis/fleet.h"
#include "store/redis/client.h"
#include "store/store.h"

/* What the stores of all threads share. It must outlive them. */
struct redis_link {
    struct redis_settings settings;
    struct fleet *fleet; /* fleet_health has the counters for metrics */
    span prefix;
};

/* Makes `store`, whose loop is set, one in Redis. False when memory or descriptors have run out. */
MUST_USE bool redis_store_open(struct store *store, const struct redis_link *link);

/* For commands of other kinds, on the store's thread. NULL for a store in memory. */
struct redis_client *redis_store_client(const struct store *store);

enum redis_contact { CONTACT_PENDING, CONTACT_MADE, CONTACT_AWAY, CONTACT_MISCONFIGURED };

/* How its first command went, which for a process's first store announces the instance. Unless it
 * went well, `*why` says what happened. */
enum redis_contact redis_store_first_contact(const struct store *store, const char **why);

/* After every charge has ended. Turns the loop until refunds and releases are answered or have
 * timed out. The process's last store also leaves the fleet. Harmless on a store in memory. */
void redis_store_close(struct store *store, bool last);
