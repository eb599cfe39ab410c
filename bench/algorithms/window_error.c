/* Usage: window_error COUNT PERIOD_SECONDS < ACCESS_LOG
 *
 * Runs a Common Log Format file, in time order and one zone, through sliding_window and sliding_log
 * for each client. Prints a table row of how far the estimate is from the exact limit. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <headgate.h>

static int64_t now_ns;

static int64_t read_clock(void *context) {
    (void)context;
    return now_ns;
}

static hg_limiter *limiter_of(hg_algorithm algorithm, uint64_t count, int64_t period_s) {
    hg_error error;
    const hg_limit limit = {.algorithm = algorithm,
                            .count = count,
                            .period_ns = period_s * HG_SECOND,
                            .clock = read_clock};
    hg_limiter *limiter = hg_limiter_new(&limit, &error);
    if (limiter == NULL) {
        fprintf(stderr, "window_error: %s\n", error.message);
        exit(EXIT_FAILURE);
    }
    return limiter;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: window_error COUNT PERIOD_SECONDS < ACCESS_LOG\n");
        return EXIT_FAILURE;
    }
    const uint64_t count = strtoull(argv[1], NULL, 10);
    const int64_t period_s = strtol(argv[2], NULL, 10);
    const uint64_t ample = UINT32_MAX;
    hg_limiter *estimate = limiter_of(HG_SLIDING_WINDOW, count, period_s);
    hg_limiter *exact = limiter_of(HG_SLIDING_LOG, count, period_s);
    hg_limiter *witness =
        limiter_of(HG_SLIDING_LOG, ample, period_s); /* of what `estimate` admits */

    int requests = 0, log_refused = 0, window_refused = 0, too_lax = 0, too_strict = 0;
    uint64_t most = 0;
    char line[8192];
    while (fgets(line, sizeof line, stdin) != NULL) {
        struct tm parts = {0};
        const char *date = strchr(line, '[');
        if (date == NULL || strptime(date, "[%d/%b/%Y:%T", &parts) == NULL) {
            continue;
        }
        now_ns = timegm(&parts) * HG_SECOND;
        const size_t client_length = strcspn(line, " ");
        const bool allowed = hg_take(estimate, line, client_length, 1).allowed;
        const uint64_t in_period = ample - hg_take(witness, line, client_length, allowed).remaining;
        requests++;
        log_refused += !hg_take(exact, line, client_length, 1).allowed;
        window_refused += !allowed;
        too_lax += allowed && in_period > count;
        too_strict += !allowed && in_period < count;
        most = in_period > most ? in_period : most;
    }
    printf("| `%s/%ss` | %d | %d | %d (%.2f%%) | %d (%.2f%%) | %llu |\n", argv[1], argv[2],
           log_refused, window_refused, too_lax, 100.0 * too_lax / requests, too_strict,
           100.0 * too_strict / requests, (unsigned long long)most);
    hg_limiter_free(estimate);
    hg_limiter_free(exact);
    hg_limiter_free(witness);
    return 0;
}
