/* Writes metrics, either in Prometheus's text format or, for the dashboard, as JSON. */
#pragma once

#include <stdio.h>

#include "admin/call.h"

struct exposition {
    FILE *text;   /* or NULL */
    json_t *json; /* or NULL: for each family, an array of objects with the labels and `value` */
    const char *family;
};

struct label {
    const char *name; /* NULL leaves it out */
    span value;
};

#define NO_LABEL ((struct label){0})

/* Starts a family. Its name lacks "headgate_"; one that ends in "_total" is a counter. */
void expose_family(struct exposition *out, const char *name, const char *help);

void expose_value(struct exposition *out, struct label first, struct label second, double value);

/* A family of one value with no label. */
void expose_single(struct exposition *out, const char *name, const char *help, double value);

/* A whole family, in seconds. As text only. */
void expose_histogram(struct exposition *out, const char *name, const char *help,
                      const struct histogram *histogram);

/* health.c: the state of upstreams, the store, tables, the log and certificates. */
void expose_health(struct exposition *out, const struct admin_call *call);
