/* A circular list whose links are embedded in their owners. The list itself is a link too. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

struct link {
    struct link *previous;
    struct link *next;
};

static inline void list_init(struct link *list) {
    list->previous = list;
    list->next = list;
}

static inline bool list_is_empty(const struct link *list) {
    return list->next == list;
}

/* A zeroed link is in no list. */
static inline bool link_is_listed(const struct link *link) {
    return link->next != NULL;
}

static inline void list_append(struct link *list, struct link *link) {
    link->previous = list->previous;
    link->next = list;
    list->previous->next = link;
    list->previous = link;
}

/* Does nothing to a link that is in no list. */
static inline void link_remove(struct link *link) {
    if (link_is_listed(link)) {
        link->previous->next = link->next;
        link->next->previous = link->previous;
        *link = (struct link){0};
    }
}

/* Removes and returns the first link, or NULL. */
static inline struct link *list_take_first(struct link *list) {
    struct link *first = list->next;
    if (first == list) {
        return NULL;
    }
    list->next = first->next;
    first->next->previous = list;
    *first = (struct link){0};
    return first;
}

/* The body may remove `item`, but no other link. */
#define LIST_FOR_EACH(item, list)                                                                  \
    for (struct link * (item) = (list)->next, *following_ = (item)->next; (item) != (list);        \
         (item) = following_, following_ = (item)->next)
