/* An upstream with a fixed pool of workers and a queue before it. Like most servers, it also does
 * the work of clients that have left. It echoes X-Overload-State, and /workers/N resizes the pool.
 *
 *   pool PORT
 */
#include <err.h>

#include "http/server.h"
#include "io/listener.h"

#define SERVICE_NS (20 * MILLISECOND_NS)

struct job {
    struct request *request; /* NULL once the client has left */
    struct link link;
    struct timer done;
};

static struct http_server server;
static struct link backlog;
static uint64_t workers = 1;
static uint64_t busy;

static void start_jobs(int64_t now_ns) {
    static unsigned seed = 1;
    for (; busy < workers && !list_is_empty(&backlog); busy++) {
        struct job *job = OWNER_OF(list_take_first(&backlog), struct job, link);
        timer_set(&server.loop->timers, &job->done,
                  now_ns + SERVICE_NS * (80 + rand_r(&seed) % 41) / 100);
    }
}

static void answer(struct request *request) {
    const span name = SPAN("X-Overload-State");
    struct field state = {name, fields_value(request->head.fields, name)};
    stream_respond(request->stream, &(struct head){.status = 200, .fields = {&state, 1}}, SPAN(""));
    stream_close(request->stream);
}

static void on_done(struct timer *timer) {
    struct job *job = OWNER_OF(timer, struct job, done);
    if (job->request != NULL) {
        answer(job->request);
    }
    free(job);
    busy--;
    start_jobs(server.loop->now.monotonic_ns);
}

static void on_failure(void *owner, enum stream_failure failure) {
    (void)failure;
    struct job *job = owner;
    stream_close(job->request->stream);
    job->request = NULL;
}

static void on_request(struct http_server *unused, struct request *request) {
    (void)unused;
    static const struct stream_events events = {.on_failure = on_failure};
    const span resize = SPAN("/workers/");
    if (span_starts_with(request->head.target, resize) &&
        span_to_u64(span_after(request->head.target, resize.length), &workers)) {
        answer(request);
    } else {
        struct job *job = malloc(sizeof *job);
        INVARIANT(job != NULL);
        *job = (struct job){request, .done.on_due = on_done};
        stream_listen(request->stream, &events, job);
        list_append(&backlog, &job->link);
    }
    start_jobs(server.loop->now.monotonic_ns);
}

static void on_accept(struct listener *listener, int descriptor, const struct address *peer) {
    (void)listener;
    static const struct entrance plain = {0};
    http_server_adopt(&server, &plain, descriptor, peer);
}

int main(int count, char **arguments) {
    static struct listener listener = {.on_accept = on_accept};
    uint64_t port = 0;
    if (count != 2 || !span_to_u64(span_of(arguments[1]), &port)) {
        errx(2, "usage: pool PORT");
    }
    struct socket_address address = {address_from_ipv4((const uint8_t[]){127, 0, 0, 1}),
                                     (uint16_t)port};
    struct loop *loop = loop_new(LOOP_FASTEST);
    int descriptor = -1;
    if (loop == NULL || listener_bind(&address, false, &descriptor, 1) != 0) {
        errx(EXIT_FAILURE, "cannot listen on port %s", arguments[1]);
    }
    list_init(&backlog);
    http_server_init(&server, loop, (struct http_timeouts){TIMER_NEVER, TIMER_NEVER, TIMER_NEVER},
                     on_request);
    listener_open(&listener, loop, descriptor);
    for (;;) {
        loop_turn(loop);
    }
}
