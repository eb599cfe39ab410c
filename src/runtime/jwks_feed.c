#include "runtime/jwks_feed.h"

#include "io/tls_context.h"
#include "observe/notice.h"

#define REFRESH_NS (60 * SECOND_NS)
#define FETCH_TIMEOUT_NS (5 * SECOND_NS)
/* Anyone can send a token with a made-up key id, so the fetches that tokens cause are spaced. */
#define FIRST_PAUSE_NS (500 * MILLISECOND_NS)
#define LONGEST_PAUSE_NS (8 * SECOND_NS)

enum { FAILURE_MAX = 256 };

static const struct policy_url *url_of(const struct jwks_feed *feed) {
    return &feed->board->generation->policy->auth.jwks_url;
}

static void fetch_now(struct timer *timer) {
    struct jwks_feed *feed = OWNER_OF(timer, struct jwks_feed, next_fetch);
    const struct policy_url *url = url_of(feed);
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
    const struct policy_url *url = url_of(feed);
    const struct fetch *fetch = &feed->fetch;
    const bool outage = fetch->failure != NULL || fetch->status >= 500 || fetch->status == 429;
    const char *sequel = feed->board->signing_keys != NULL
                             ? "; the keys fetched before stay in force"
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

static void on_fetched(struct fetch *fetch) {
    struct jwks_feed *feed = OWNER_OF(fetch, struct jwks_feed, fetch);
    struct board *board = feed->board;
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

    pthread_mutex_lock(&board->lock);
    if (set != NULL) {
        key_set_hold(&board->signing_keys, set);
    }
    board->key_fetch_allowed_ns = feed->loop->now.monotonic_ns + feed->pause_ns;
    /* The first fetch was not for a token, so it does not delay one that is. */
    board->key_fetch_allowed_ns -= board->key_fetches_ended++ == 0 ? feed->pause_ns : 0;
    board->key_fetch_wanted = false;
    pthread_mutex_unlock(&board->lock);
    board_ring_workers(board);
}

void jwks_feed_start(struct jwks_feed *feed, struct board *board, struct loop *loop,
                     struct resolver *resolver) {
    *feed = (struct jwks_feed){
        .board = board,
        .loop = loop,
        .resolver = resolver,
        .fetch.on_done = on_fetched,
        .next_fetch.on_due = fetch_now,
        .pause_ns = FIRST_PAUSE_NS,
    };
    const struct policy_url *url = url_of(feed);
    if (url->host.length == 0) {
        feed->state = JWKS_RUNNING;
        board->key_fetch_allowed_ns = TIMER_NEVER;
        return;
    }
    char buffer[FAILURE_MAX];
    struct text failure = text_over(buffer, sizeof buffer);
    feed->tls = url->secure ? tls_client_context_new(NULL, &failure) : NULL;
    if (url->secure && feed->tls == NULL) {
        notice("%.*s", SPAN_ARGS(failure));
        feed->state = JWKS_WRONG;
        return;
    }
    fetch_now(&feed->next_fetch);
}

void jwks_feed_read_board(struct jwks_feed *feed) {
    pthread_mutex_lock(&feed->board->lock);
    const bool wanted = feed->board->key_fetch_wanted;
    pthread_mutex_unlock(&feed->board->lock);
    if (wanted && !feed->fetching) {
        fetch_now(&feed->next_fetch);
    }
}

void jwks_feed_stop(struct jwks_feed *feed) {
    if (feed->loop != NULL) {
        loop_cancel_timer(feed->loop, &feed->next_fetch);
        fetch_close(&feed->fetch);
        SSL_CTX_free(feed->tls);
    }
}
