#include "runtime/process.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/span.h"

void process_prepare(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

size_t process_descriptor_limit(void) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur;
}

int process_take_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* A container's CPU limit, rounded up; 0 if there is none. The file holds "QUOTA PERIOD". */
static uint64_t cpu_quota(void) {
    char line[64] = "";
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (file == NULL) {
        return 0;
    }
    span rest = span_of(fgets(line, sizeof line, file) != NULL ? line : "");
    fclose(file);
    uint64_t quota = 0;
    uint64_t period = 0;
    const bool limited = span_to_u64(span_cut(&rest, ' '), &quota) &&
                         span_to_u64(span_cut(&rest, '\n'), &period) && period > 0;
    return limited ? (quota + period - 1) / period : 0;
}

size_t process_cpu_count(void) {
    cpu_set_t allowed;
    const size_t count =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
    const uint64_t quota = cpu_quota();
    return quota > 0 && quota < count ? quota : count;
}
