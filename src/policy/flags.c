/* The policy that the flags of `headgate run` stand for. It is checked as a file would be. */
#include "policy/build.h"

/* The name of its limit and of its route. */
#define ONLY_NAME "default"

static struct node text_node(const char *flag, const char *text) {
    return (struct node){.place.source = flag, .kind = NODE_TEXT, .text = span_of(text)};
}

static struct node empty_map(const char *flag, struct node *storage) {
    return (struct node){.place.source = flag, .kind = NODE_MAP, .items = storage};
}

static void put(struct node *map, const char *key, struct node value) {
    map->items[2 * (size_t)map->count] = text_node(value.place.source, key);
    map->items[2 * (size_t)map->count++ + 1] = value;
}

static void put_flag(struct node *map, const char *flag, const char *value) {
    if (value != NULL) {
        put(map, flag + strlen("--"), text_node(flag, value));
    }
}

/* One part too many is kept, for the reader to refuse. */
static struct node split_key(struct reader *reader, const char *key,
                             struct node parts[static KEY_PARTS_MAX + 1]) {
    struct node list = {.place.source = "--key", .kind = NODE_LIST, .items = parts};
    for (span rest = span_of(key); rest.length > 0 && list.count <= KEY_PARTS_MAX;) {
        const span part = arena_copy(&reader->scratch, span_cut(&rest, ','));
        parts[list.count++] = text_node("--key", part.data != NULL ? part.data : "");
    }
    return list;
}

static void check_flags(struct reader *reader, const struct policy_flags *flags) {
    if (flags->upstream == NULL) {
        faults_add(&reader->faults, (struct place){.source = "--upstream"},
                   "missing; name the API to protect, as in --upstream http://127.0.0.1:3000");
    }
    if (flags->rate == NULL) {
        faults_add(&reader->faults, (struct place){.source = "--rate"},
                   "missing; say how much each client may send, as in --rate 5/s");
    }
}

struct policy *policy_from_flags(const struct policy_flags *flags, FILE *errors) {
    struct reader reader = {0};
    check_flags(&reader, flags);
    if (reader.faults.count > 0) {
        return policy_build(&reader, NULL, "", errors);
    }
    struct node storage[4][8];
    struct node parts[KEY_PARTS_MAX + 1];
    struct node limit = empty_map("--rate", storage[0]);
    put_flag(&limit, "--rate", flags->rate);
    put_flag(&limit, "--burst", flags->burst);
    if (flags->key != NULL) {
        put(&limit, "key", split_key(&reader, flags->key, parts));
    }
    struct node limits = empty_map("--rate", storage[1]);
    put(&limits, ONLY_NAME, limit);

    struct node route = empty_map("--upstream", storage[2]);
    put(&route, "name", text_node("--upstream", ONLY_NAME));
    put(&route, "match", text_node("--upstream", "/*"));
    put(&route, "limits", text_node("--key", ONLY_NAME));
    put_flag(&route, "--upstream", flags->upstream);

    struct node root = empty_map("headgate run", storage[3]);
    put_flag(&root, "--listen", flags->listen);
    put(&root, "limits", limits);
    put(&root, "routes", route);
    struct policy *policy = policy_build(&reader, &root, "", errors);
    if (policy != NULL) {
        policy->state_dir.flags_hash = hash_identifying_flags(flags->listen, flags->upstream);
    }
    return policy;
}
