#include "store/state_rig.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static _Thread_local struct dated saving_time;

static struct dated read_saving_time(void) {
    return saving_time;
}

struct dated first_boot(int64_t time_ms) {
    return (struct dated){at_ms(time_ms), at_ms(time_ms).monotonic_ns, "first"};
}

struct dated later_boot(int64_t time_ms) {
    const int64_t uptime_ns = 7 * MILLISECOND_NS + time_ms * MILLISECOND_NS;
    return (struct dated){{uptime_ns, at_ms(time_ms).wall_ns}, uptime_ns, "later"};
}

void ledgers_open(struct ledgers *ledgers) {
    assert_true(ledgers_init(ledgers));
    ledgers->secret = (struct hash_secret){3, 4};
}

struct rig rig_in(struct ledgers *ledgers, const char *name, struct rule rule,
                  size_t memory_bytes) {
    struct ledger *ledger = ledgers_hold(ledgers, span_of(name), memory_bytes);
    assert_non_null(ledger);
    return (struct rig){ledger->table, rule};
}

span save_at(struct ledgers *ledgers, struct dated now) {
    struct ledger *all[16];
    struct state_contents contents = {.secret = ledgers->secret, .ledgers = all};
    LIST_FOR_EACH (link, &ledgers->all) {
        all[contents.ledger_count++] = OWNER_OF(link, struct ledger, link);
    }
    words_add_span(&contents.blobs, SPAN("note"));
    words_add_span(&contents.blobs, SPAN("kept as it is"));
    const int file = memfd_create("state", MFD_CLOEXEC);
    saving_time = now;
    assert_true(state_file_write(file, &contents, read_saving_time));
    const size_t length = (size_t)lseek(file, 0, SEEK_CUR);
    char *bytes = malloc(length);
    assert_int_equal(pread(file, bytes, length, 0), length);
    close(file);
    free(contents.blobs.items);
    return (span){bytes, length};
}

void load_at(struct ledgers *ledgers, span bytes, struct dated now, const char *name,
             size_t memory_bytes) {
    struct state_file file;
    assert_int_equal(state_file_check(bytes, &file), STATE_FILE_SOUND);
    assert_true(ledgers_init(ledgers));
    ledgers->secret = file.secret;
    if (name != NULL) {
        assert_non_null(ledgers_hold(ledgers, span_of(name), memory_bytes));
    }
    assert_true(state_file_restore(&file, ledgers, now));
}
