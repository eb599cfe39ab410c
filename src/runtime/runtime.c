#include "runtime/runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "observe/notice.h"
#include "runtime/housekeeping.h"
#include "runtime/jwks_feed.h"
#include "runtime/key_files.h"
#include "runtime/process.h"
#include "runtime/worker.h"
#include "upstream/keeper.h"

enum { ACCESS_QUEUE_SIZE = 4 * 1024 * 1024, READY_LINE_MAX = 1024 };

struct runtime {
    struct board board;
    const struct policy *policy;
    struct loop *loop;
    struct watch signals;
    struct timer drain_deadline;
    struct ports ports;
    struct resolver *resolver;
    struct keeper **keepers; /* by upstream */
    struct jwks_feed jwks_feed;
    struct key_files key_files;
    struct housekeeping housekeeping;
    struct worker **workers;

    /* As last read from the board. */
    size_t workers_started;
    size_t workers_ended;
};

static bool cannot(const char *what) {
    notice("cannot %s: %s", what, strerror(errno));
    return false;
}

static void enter_phase(struct runtime *runtime, enum phase phase) {
    pthread_mutex_lock(&runtime->board.lock);
    runtime->board.phase = phase;
    pthread_mutex_unlock(&runtime->board.lock);
    board_ring_workers(&runtime->board);
}

static void on_drain_deadline(struct timer *timer) {
    notice("the drain timeout is over; closing the connections that are left");
    enter_phase(OWNER_OF(timer, struct runtime, drain_deadline), PHASE_STOPPING);
}

static void on_signal(struct watch *watch, unsigned ready) {
    (void)ready;
    struct runtime *runtime = OWNER_OF(watch, struct runtime, signals);
    struct signalfd_siginfo signal;
    if (read(watch->descriptor, &signal, sizeof signal) != sizeof signal) {
        return;
    }
    if (signal.ssi_signo == SIGHUP) {
        notice("SIGHUP is ignored; restart to change the policy");
    } else if (runtime->board.phase == PHASE_SERVING) {
        notice("draining; a second signal stops at once");
        loop_set_timer(runtime->loop, &runtime->drain_deadline, runtime->policy->drain.timeout_ns);
        enter_phase(runtime, PHASE_DRAINING);
    } else {
        enter_phase(runtime, PHASE_STOPPING);
    }
}

static void read_board(struct bell *bell) {
    struct runtime *runtime = OWNER_OF(bell, struct runtime, board.control_bell);
    pthread_mutex_lock(&runtime->board.lock);
    runtime->workers_started = runtime->board.workers_started;
    runtime->workers_ended = runtime->board.workers_ended;
    pthread_mutex_unlock(&runtime->board.lock);
    jwks_feed_read_board(&runtime->jwks_feed);
}

static bool open_access_log(struct runtime *runtime) {
    const struct policy_log *log = &runtime->policy->log;
    if (log->target == LOG_OFF) {
        return true;
    }
    /* O_NONBLOCK, so that a named pipe with no reader is an error and not a hang. */
    const int descriptor =
        log->target == LOG_TO_FILE
            ? open(log->path.data, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_CLOEXEC, 0640)
            : fcntl(log->target == LOG_TO_STDOUT ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC,
                    0);
    runtime->board.access_log = descriptor < 0 ? NULL : sink_new(descriptor, ACCESS_QUEUE_SIZE);
    if (runtime->board.access_log == NULL) {
        notice("cannot open the access log %.*s: %s", SPAN_ARGS(log->path), strerror(errno));
    }
    return runtime->board.access_log != NULL;
}

static bool are_upstreams_looked_up(const struct runtime *runtime) {
    for (size_t i = 0; i < runtime->policy->upstreams.count; i++) {
        if (!keeper_is_ready(runtime->keepers[i])) {
            return false;
        }
    }
    return true;
}

/* Waits for the first addresses and keys, so that the first request does not fail for want of them.
 */
static bool start_chores(struct runtime *runtime) {
    const struct policy *policy = runtime->policy;
    const char *failure = NULL;
    runtime->resolver =
        resolver_new(runtime->loop, policy->dns.length > 0 ? policy->dns.data : NULL, &failure);
    if (runtime->resolver == NULL) {
        notice("cannot set up name lookup: %s", failure);
        return false;
    }
    runtime->keepers = calloc(policy->upstreams.count + 1, sizeof(struct keeper *));
    bool started = runtime->keepers != NULL &&
                   housekeeping_start(&runtime->housekeeping, &runtime->board, runtime->loop);
    for (size_t i = 0; started && i < policy->upstreams.count; i++) {
        runtime->keepers[i] =
            keeper_new(runtime->loop, runtime->resolver, runtime->board.generation->upstreams[i]);
        started = runtime->keepers[i] != NULL;
    }
    if (!started) {
        return cannot("start");
    }
    key_files_start(&runtime->key_files, &runtime->board, runtime->loop);
    jwks_feed_start(&runtime->jwks_feed, &runtime->board, runtime->loop, runtime->resolver);
    while (runtime->board.phase == PHASE_SERVING &&
           (runtime->jwks_feed.state == JWKS_FIRST_FETCH || !are_upstreams_looked_up(runtime))) {
        loop_turn(runtime->loop);
    }
    return runtime->jwks_feed.state != JWKS_WRONG;
}

static void stop_chores(struct runtime *runtime) {
    jwks_feed_stop(&runtime->jwks_feed);
    key_files_stop(&runtime->key_files);
    housekeeping_stop(&runtime->housekeeping);
    for (size_t i = 0; runtime->keepers != NULL && i < runtime->policy->upstreams.count; i++) {
        keeper_free(runtime->keepers[i]);
    }
    free(runtime->keepers);
    if (runtime->resolver != NULL) {
        resolver_free(runtime->resolver);
    }
}

static bool start_workers(struct runtime *runtime) {
    struct board *board = &runtime->board;
    const size_t count =
        runtime->policy->workers > 0 ? runtime->policy->workers : process_cpu_count();
    if (!ports_bind(&runtime->ports, runtime->policy, count)) {
        return false;
    }
    board->guard = signature_guard_new();
    board->worker_bells = calloc(count, sizeof(struct bell *));
    runtime->workers = calloc(count, sizeof(struct worker *));
    if (board->guard == NULL || board->worker_bells == NULL || runtime->workers == NULL) {
        return cannot("start");
    }
    while (board->worker_count < count) {
        struct worker *worker = worker_new(board, &runtime->ports, board->worker_count);
        if (worker == NULL) {
            return cannot("start a worker");
        }
        runtime->workers[board->worker_count] = worker;
        board->worker_bells[board->worker_count++] = &worker->bell;
    }
    while (runtime->workers_started < count && runtime->workers_ended == 0) {
        loop_turn(runtime->loop);
    }
    return runtime->workers_started == count || board->phase != PHASE_SERVING;
}

static void stop_workers(struct runtime *runtime) {
    struct board *board = &runtime->board;
    enter_phase(runtime, PHASE_STOPPING);
    while (board->worker_count > 0) {
        worker_free(runtime->workers[--board->worker_count]);
    }
    free(runtime->workers);
    free(board->worker_bells);
    signature_guard_free(board->guard);
    ports_close(&runtime->ports);
}

static void say_ready(struct runtime *runtime) {
    char buffer[READY_LINE_MAX];
    struct text addresses = text_over(buffer, sizeof buffer);
    for (size_t i = 0; i < runtime->ports.count; i++) {
        char address[SOCKET_ADDRESS_TEXT_MAX];
        text_printf(&addresses, "%s%s", i > 0 ? ", " : "",
                    socket_address_text(&runtime->ports.items[i].address, address));
    }
    const size_t count = runtime->board.worker_count;
    pthread_mutex_lock(&runtime->board.lock);
    notice("ready on %.*s (%zu worker%s, %s)", SPAN_ARGS(addresses), count, count == 1 ? "" : "s",
           runtime->board.backend_name);
    pthread_mutex_unlock(&runtime->board.lock);
}

static bool serve(struct runtime *runtime) {
    struct board *board = &runtime->board;
    const bool started =
        open_access_log(runtime) && start_chores(runtime) && start_workers(runtime);
    if (started && board->phase == PHASE_SERVING) {
        say_ready(runtime);
    }
    while (started && runtime->workers_ended < board->worker_count) {
        loop_turn(runtime->loop);
    }
    stop_workers(runtime);
    stop_chores(runtime);
    key_set_hold(&board->api_keys, NULL);
    key_set_hold(&board->signing_keys, NULL);
    if (board->access_log != NULL) {
        housekeeping_report_last_losses(&runtime->housekeeping, sink_free(board->access_log));
    }
    return started;
}

bool runtime_run(const struct runtime_settings *settings) {
    static const struct watch_events signal_events = {.on_ready = on_signal};
    struct runtime runtime = {
        .board = {.generation = settings->generation,
                  .loop_kind = settings->loop_kind,
                  .on_request = settings->on_request,
                  .lock = PTHREAD_MUTEX_INITIALIZER},
        .policy = settings->generation->policy,
        .drain_deadline.on_due = on_drain_deadline,
    };
    process_prepare();
    const int signals = process_take_signals();
    runtime.loop = signals < 0 ? NULL : loop_new(LOOP_EPOLL);
    if (runtime.loop == NULL || !bell_init(&runtime.board.control_bell, read_board) ||
        !bell_listen(&runtime.board.control_bell, runtime.loop)) {
        return cannot("start");
    }
    watch_open(&runtime.signals, runtime.loop, signals, &signal_events, WANT_READABLE);
    notices_start();
    const bool started = serve(&runtime);
    loop_cancel_timer(runtime.loop, &runtime.drain_deadline);
    watch_close(&runtime.signals);
    bell_stop_listening(&runtime.board.control_bell);
    loop_free(runtime.loop);
    bell_destroy(&runtime.board.control_bell);
    notices_stop();
    return started;
}
