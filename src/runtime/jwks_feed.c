#include "runtime/jwks_feed.h"

#include "io/tls_context.h"
#include "observe/notice.h"

#define REFRESH_NS (60 * SECOND_NS)
#define FETCH_TIMEOUT_NS (5 * SECOND_NS)
/* Anyone can send a token with a made-up key id, so the fetches that tokens cause are spaced. */
#define FIRST_PAUSE_NS (500 * MILLISECOND_NS)
#define LONGEST_PAUSE_NS (8 * SECOND_NS)

enum { FAILURE_MAX = 256 };

static void fetch_now(struct timer *timer) {
    struct jwks_feed *feed = OWNER_OF(timer, struct jwks_feed, next_fetch);
    const struct policy_url *url = &feed->url;
    const struct fetch_request request = {
        .connect_to = url->host.data,
        .port = url->port,
        .tls = feed->tls,
        .tls_host = url->host.data,
        .authority = url->authority,
        .target = url->target,
        .body_max = JWKS_SIZE_MAX,
        .timeout_ns = FETCH_TIMEOUT_NS,
    };
    loop_cancel_timer(feed->loop, timer);
    feed->fetching = true;
    fetch_start(&feed->fetch, feed->loop, feed->resolver, &request);
}

/* Returns the keys, or NULL after writing why there are none. */
static struct signing_keys *read_answer(const struct fetch *fetch, struct text *failure) {
    const char *problem = fetch->failure;
    struct signing_keys *keys = NULL;
    if (problem == NULL && fetch->status != 200) {
        text_printf(failure, "it answered %u", fetch->status);
        return NULL;
    }
    if (problem == NULL) {
        keys = signing_keys_from_jwks(buffer_span(fetch->body), &problem);
    }
    if (keys == NULL) {
        text_add(failure, span_of(problem));
    }
    return keys;
}

static void report(struct jwks_feed *feed, span failure) {
    const struct policy_url *url = &feed->url;
    const struct fetch *fetch = &feed->fetch;
    const bool outage = fetch->failure != NULL || fetch->status >= 500 || fetch->status == 429;
    const char *sequel = feed->keys != NULL ? "; the keys fetched before stay in force"
                                            : "; tokens get 503 until it can be";
    if (feed->state == JWKS_FIRST_FETCH) {
        feed->state = failure.length == 0 || outage ? JWKS_RUNNING : JWKS_WRONG;
    }
    if (failure.length > 0 && !feed->failing) {
        notice("the JWKS at %s cannot be used: %.*s%s", url->shown.data, SPAN_ARGS(failure),
               feed->state == JWKS_WRONG ? "" : sequel);
    } else if (failure.length == 0 && feed->failing) {
        notice("the JWKS at %s can be used again", url->shown.data);
    }
    feed->failing = failure.length > 0;
}

/* The board's lock is held. */
static void post(struct board *board, struct key_set *keys, int64_t fetch_allowed_ns) {
    key_set_hold(&board->signing_keys, keys);
    board->key_fetch_allowed_ns = fetch_allowed_ns;
    board->key_fetch_wanted = false;
    board->key_fetches_ended++;
}

void jwks_feed_go_live(struct jwks_feed *feed, struct board *board) {
    if (feed == NULL) {
        post(board, NULL, TIMER_NEVER);
    } else if (!feed->live) {
        feed->live = true;
        post(board, feed->keys, 0);
    }
}

static void on_fetched(struct fetch *fetch) {
    struct jwks_feed *feed = OWNER_OF(fetch, struct jwks_feed, fetch);
    char buffer[FAILURE_MAX];
    struct text failure = text_over(buffer, sizeof buffer);
    struct signing_keys *keys = read_answer(fetch, &failure);
    struct key_set *set = keys == NULL ? NULL : key_set_new(NULL, keys);
    report(feed, text_span(&failure));

    const uint64_t hash = siphash13((struct hash_secret){0}, buffer_span(fetch->body));
    if (set != NULL && hash != feed->document_hash) {
        feed->document_hash = hash;
        feed->pause_ns = FIRST_PAUSE_NS;
    } else if (feed->pause_ns < LONGEST_PAUSE_NS) {
        feed->pause_ns *= 2;
    }
    feed->fetching = false;
    loop_set_timer(feed->loop, &feed->next_fetch, feed->failing ? feed->pause_ns : REFRESH_NS);

    if (set != NULL) {
        key_set_hold(&feed->keys, set);
    }
    if (feed->live) {
        pthread_mutex_lock(&feed->board->lock);
        post(feed->board, feed->keys, feed->loop->now.monotonic_ns + feed->pause_ns);
        pthread_mutex_unlock(&feed->board->lock);
        board_ring_workers(feed->board);
    }
}

struct jwks_feed *jwks_feed_new(const struct policy_url *url, struct board *board,
                                struct loop *loop, struct resolver *resolver) {
    struct jwks_feed *feed = malloc(sizeof *feed);
    if (feed == NULL) {
        return NULL;
    }
    *feed = (struct jwks_feed){
        .holders = 1,
        .url = *url,
        .board = board,
        .loop = loop,
        .resolver = resolver,
        .tls = url->secure ? tls_client_context_new(NULL, &(struct text){0}) : NULL,
        .fetch.on_done = on_fetched,
        .next_fetch.on_due = fetch_now,
        .pause_ns = FIRST_PAUSE_NS,
    };
    bool made = !url->secure || feed->tls != NULL;
    span *texts[] = {&feed->url.host, &feed->url.authority, &feed->url.target, &feed->url.shown};
    for (size_t i = 0; made && i < COUNT_OF(texts); i++) {
        *texts[i] = arena_copy(&feed->arena, *texts[i]);
        made = texts[i]->data != NULL;
    }
    if (!made) {
        jwks_feed_release(feed);
        return NULL;
    }
    fetch_now(&feed->next_fetch);
    return feed;
}

struct jwks_feed *jwks_feed_retain(struct jwks_feed *feed) {
    feed->holders++;
    return feed;
}

void jwks_feed_release(struct jwks_feed *feed) {
    if (feed != NULL && --feed->holders == 0) {
        loop_cancel_timer(feed->loop, &feed->next_fetch);
        fetch_close(&feed->fetch);
        SSL_CTX_free(feed->tls);
        key_set_hold(&feed->keys, NULL);
        arena_release(&feed->arena);
        free(feed);
    }
}

bool jwks_feed_reads(const struct jwks_feed *feed, const struct policy_url *url) {
    return feed != NULL && span_equal(feed->url.shown, url->shown) &&
           span_equal(feed->url.target, url->target);
}

void jwks_feed_read_board(struct jwks_feed *feed) {
    if (feed == NULL) {
        return;
    }
    pthread_mutex_lock(&feed->board->lock);
    const bool wanted = feed->board->key_fetch_wanted;
    pthread_mutex_unlock(&feed->board->lock);
    if (wanted && !feed->fetching) {
        fetch_now(&feed->next_fetch);
    }
}
