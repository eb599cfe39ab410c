/* cc example.c $(pkg-config --cflags --libs headgate) -o example && ./example */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <headgate.h>

static void serve(hg_limiter *limiter, const char *user, uint64_t cost) {
    const hg_decision decision = hg_take(limiter, user, strlen(user), cost);
    printf("%s, cost %" PRIu64 ": ", user, cost);
    if (decision.status != HG_OK) {
        printf("out of memory\n");
    } else if (decision.allowed) {
        printf("allowed, %" PRIu64 " left\n", decision.remaining);
    } else if (decision.retry_after_ns == HG_NEVER) {
        printf("refused for good\n");
    } else {
        printf("refused, retry in %" PRId64 " s\n",
               (decision.retry_after_ns + HG_SECOND - 1) / HG_SECOND);
    }
}

int main(void) {
    hg_error error;
    hg_limiter *limiter = hg_limiter_new(
        &(hg_limit){.algorithm = HG_TOKEN_BUCKET, .count = 5, .period_ns = HG_HOUR, .burst = 20},
        &error);
    if (limiter == NULL) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    serve(limiter, "alice", 15);
    serve(limiter, "alice", 10);
    serve(limiter, "bob", 1);
    serve(limiter, "bob", 21);

    /* Charge an estimate first, and the real cost once it is known. */
    hg_receipt receipt;
    if (hg_reserve(limiter, "carol", 5, 10, &receipt).allowed) {
        hg_settle(&receipt, 3);
    }
    serve(limiter, "carol", 1);

    hg_limiter_free(limiter);
    return 0;
}
