/* URL fingerprints, the seen set, and a cache of hrefs that were already resolved. */

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "dedup.h"

/* ---- SipHash-1-3. Keyed, so that no site can craft a URL that hides another. ---- */

typedef struct {
    uint64_t k0, k1;
} Key;

#define ROTATE(x, bits) ((x) << (bits) | (x) >> (64 - (bits)))
#define SIP_ROUND()                                                                              \
    do {                                                                                         \
        v0 += v1, v1 = ROTATE(v1, 13) ^ v0, v0 = ROTATE(v0, 32);                                 \
        v2 += v3, v3 = ROTATE(v3, 16) ^ v2;                                                      \
        v0 += v3, v3 = ROTATE(v3, 21) ^ v0;                                                      \
        v2 += v1, v1 = ROTATE(v1, 17) ^ v2, v2 = ROTATE(v2, 32);                                 \
    } while (0)

/* Little-endian on every machine, because fingerprints are stored. */
static uint64_t read_word(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, 8);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

static Key read_key(const char *bytes) { return (Key){read_word(bytes), read_word(bytes + 8)}; }

/* Never 0, which marks an empty slot. */
static uint64_t hash(Key key, const char *bytes, size_t size) {
    uint64_t v0 = key.k0 ^ 0x736f6d6570736575, v1 = key.k1 ^ 0x646f72616e646f6d;
    uint64_t v2 = key.k0 ^ 0x6c7967656e657261, v3 = key.k1 ^ 0x7465646279746573;
    size_t at = 0;
    for (; at + 8 <= size; at += 8) {
        uint64_t word = read_word(bytes + at);
        v3 ^= word;
        SIP_ROUND();
        v0 ^= word;
    }
    uint64_t last = (uint64_t)size << 56;
    for (unsigned shift = 0; at < size; at++, shift += 8) last |= (uint64_t)(uint8_t)bytes[at] << shift;
    v3 ^= last;
    SIP_ROUND();
    v0 ^= last;
    v2 ^= 0xff;
    SIP_ROUND();
    SIP_ROUND();
    SIP_ROUND();
    uint64_t result = v0 ^ v1 ^ v2 ^ v3;
    return result ? result : 1;
}

/* ---- Walking a text ---- */

typedef struct {
    const char *start;
    size_t size;
} Span;

/* Cut the next string off `rest`, whose start becomes NULL after the last one. */
static int take(Span *rest, Span *string) {
    if (!rest->start) return 0;
    const char *end = memchr(rest->start, 0, rest->size);
    *string = (Span){rest->start, end ? (size_t)(end - rest->start) : rest->size};
    *rest = end ? (Span){end + 1, rest->size - string->size - 1} : (Span){NULL, 0};
    return 1;
}

int fingerprint_all(const char *key, const char *text, size_t size, size_t count, int64_t *out) {
    Key secret = read_key(key);
    Span rest = {count ? text : NULL, size}, url;
    for (size_t i = 0; i < count; i++) {
        if (!take(&rest, &url)) return -1;
        out[i] = (int64_t)hash(secret, url.start, url.size);
    }
    return rest.start ? -1 : 0;
}

/* ---- The seen set ----
 * Open addressing in shards that grow one at a time, so growing needs neither twice the memory
 * nor a long pause. A shard doubles when 80% full, and their sizes are spread out: about 14.5 bytes a URL. */

enum { SHARD_BITS = 10, SHARDS = 1 << SHARD_BITS, FIRST_CAPACITY = 16, LOOK_AHEAD = 16 };

typedef struct {
    uint64_t *slots;
    uint32_t capacity, count;
} Shard;

struct SeenSet {
    Shard shards[SHARDS];
};

static size_t shard_of(uint64_t fingerprint) { return fingerprint >> (64 - SHARD_BITS); }

/* Scaling keeps slots in the order of their fingerprints, which makes growing a sequential copy. */
static uint64_t *home(const Shard *shard, uint64_t fingerprint) {
    return shard->slots + ((fingerprint & 0xffffffff) * shard->capacity >> 32);
}

/* The slot that holds the fingerprint, or the empty one where it belongs. */
static uint64_t *find(const Shard *shard, uint64_t fingerprint) {
    uint64_t *slot = home(shard, fingerprint), *end = shard->slots + shard->capacity;
    while (*slot && *slot != fingerprint)
        if (++slot == end) slot = shard->slots;
    return slot;
}

static int resize(Shard *shard, uint64_t capacity) {
    if (capacity > UINT32_MAX) return 0;
    Shard bigger = {calloc(capacity, sizeof(uint64_t)), (uint32_t)capacity, shard->count};
    if (!bigger.slots) return 0;
    for (uint32_t i = 0; i < shard->capacity; i++)
        if (shard->slots[i]) *find(&bigger, shard->slots[i]) = shard->slots[i];
    free(shard->slots);
    *shard = bigger;
    return 1;
}

/* Fingerprint i, while the slot of a later one is already on its way from memory. */
static uint64_t fetch(const SeenSet *set, const int64_t *fingerprints, size_t i, size_t count) {
    if (i + LOOK_AHEAD < count) {
        uint64_t later = (uint64_t)fingerprints[i + LOOK_AHEAD];
        const Shard *shard = &set->shards[shard_of(later)];
        const uint64_t *slot = home(shard, later);
        __builtin_prefetch(slot);
        if (shard->slots + shard->capacity - slot > 8) __builtin_prefetch(slot + 8); /* probes run on */
    }
    return fingerprints[i] ? (uint64_t)fingerprints[i] : 1;
}

SeenSet *seen_new(void) {
    SeenSet *set = calloc(1, sizeof *set);
    /* Shards start at different sizes so that they do not all grow in the same batch. */
    for (size_t i = 0; set && i < SHARDS; i++)
        if (!resize(&set->shards[i], FIRST_CAPACITY + i % FIRST_CAPACITY)) {
            seen_free(set);
            return NULL;
        }
    return set;
}

void seen_free(SeenSet *set) {
    for (size_t i = 0; set && i < SHARDS; i++) free(set->shards[i].slots);
    free(set);
}

size_t seen_count(const SeenSet *set) {
    size_t total = 0;
    for (size_t i = 0; i < SHARDS; i++) total += set->shards[i].count;
    return total;
}

size_t seen_bytes(const SeenSet *set) {
    size_t total = sizeof *set;
    for (size_t i = 0; i < SHARDS; i++) total += set->shards[i].capacity * sizeof(uint64_t);
    return total;
}

ptrdiff_t seen_add(SeenSet *set, const int64_t *fingerprints, size_t count, uint32_t *picked) {
    ptrdiff_t added = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t fingerprint = fetch(set, fingerprints, i, count);
        Shard *shard = &set->shards[shard_of(fingerprint)];
        uint64_t capacity = shard->capacity;
        if (shard->count * (uint64_t)5 >= capacity * 4 && !resize(shard, capacity * 2)) return -1;
        uint64_t *slot = find(shard, fingerprint);
        if (*slot) continue;
        *slot = fingerprint;
        shard->count++;
        if (picked) picked[added] = (uint32_t)i;
        added++;
    }
    return added;
}

size_t seen_missing(const SeenSet *set, const int64_t *fingerprints, size_t count, uint32_t *picked) {
    size_t missing = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t fingerprint = fetch(set, fingerprints, i, count);
        if (!*find(&set->shards[shard_of(fingerprint)], fingerprint)) picked[missing++] = (uint32_t)i;
    }
    return missing;
}

/* ---- The href cache ----
 * An href is hashed behind just the part of the base URL that its meaning depends on, which mostly
 * spells out the URL itself: "/a/b", "../a/b" and "https://host/a/b" get one hash. The cache has a
 * fixed size and forgets freely, since a forgotten href is only resolved again. */

enum { BLOCK = 128, LONGEST_JOINED = 1024 };

struct HrefCache {
    Key key;
    uint64_t mask;
    uint64_t slots[];
};

typedef struct {
    Span url;
    size_t origin, folder; /* their lengths; the folder ends in a slash */
} Base;

static int starts_with(Span span, const char *prefix) {
    return span.size >= strlen(prefix) && !memcmp(span.start, prefix, strlen(prefix));
}

static size_t index_of(Span span, size_t from, char wanted) {
    const char *found = from < span.size ? memchr(span.start + from, wanted, span.size - from) : NULL;
    return found ? (size_t)(found - span.start) : span.size;
}

static size_t folder_of(const Base *base, size_t end) {
    while (end > base->origin + 1 && base->url.start[end - 1] != '/') end--;
    return end;
}

static int is_plain(char first) { return (uint8_t)first > ' ' && first != '\\' && first != '/'; }

/* How much of the base goes in front of what is left of the href; -1 if it is not that simple. */
static ptrdiff_t shared_part(const Base *base, Span *href) {
    if (starts_with(*href, "https://") || starts_with(*href, "http://")) return 0;
    if (starts_with(*href, "/")) return href->size == 1 || is_plain(href->start[1]) ? (ptrdiff_t)base->origin : -1;
    /* "", " x", "?x" and "http:?x" can all depend on the base's last segment or its query. */
    if (!href->size || !is_plain(href->start[0]) || href->start[0] == '?') return -1;
    if (index_of(*href, 0, ':') < href->size) return -1;
    size_t folder = base->folder;
    for (; starts_with(*href, "../"); *href = (Span){href->start + 3, href->size - 3})
        if (folder > base->origin + 1) folder = folder_of(base, folder - 1);
    return (ptrdiff_t)folder;
}

static Span without_fragment(Span href) {
    size_t mark = index_of(href, 0, '#');
    /* Space before the mark belongs to the URL; at the end of an href it would be trimmed. */
    if (mark == 0 || (uint8_t)href.start[mark - 1] > ' ') href.size = mark;
    return href;
}

static uint64_t hash_href(const Base *base, Span href, Key anywhere, Key here) {
    Span tail = href;
    ptrdiff_t shared = shared_part(base, &tail);
    if (shared == 0) return hash(anywhere, href.start, href.size);
    if (shared < 0 || (size_t)shared + tail.size > LONGEST_JOINED) return hash(here, href.start, href.size);
    char joined[LONGEST_JOINED];
    memcpy(joined, base->url.start, (size_t)shared);
    memcpy(joined + shared, tail.start, tail.size);
    return hash(anywhere, joined, (size_t)shared + tail.size);
}

HrefCache *hrefs_new(const char *key, unsigned bits) {
    HrefCache *cache = bits >= 1 && bits <= 30 ? calloc(1, sizeof *cache + (sizeof(uint64_t) << bits)) : NULL;
    if (cache) {
        cache->key = read_key(key);
        cache->mask = ((uint64_t)1 << bits) - 2; /* the even slot of a pair */
    }
    return cache;
}

void hrefs_free(HrefCache *cache) { free(cache); }

ptrdiff_t hrefs_keep(HrefCache *cache, const char *page, size_t page_size, const char *hrefs, size_t size,
                     char *kept) {
    Span names = {page, page_size}, context, url;
    if (!take(&names, &context) || !take(&names, &url) || names.start) return -1;
    if (size && hrefs[size - 1]) return -1;

    Base base = {url, index_of(url, sizeof "https://" - 1, '/'), 0};
    if (base.origin == url.size) return -1;
    base.folder = folder_of(&base, index_of(url, base.origin, '?'));
    Key anywhere = {cache->key.k0, hash(cache->key, page, context.size)};
    Key here = {cache->key.k0, hash(cache->key, page, page_size)};

    size_t kept_size = 0;
    for (Span rest = {hrefs, size}; rest.size;) {
        Span block[BLOCK];
        uint64_t hashes[BLOCK];
        size_t many = 0;
        for (; many < BLOCK && rest.size && take(&rest, block + many); many++) {
            hashes[many] = hash_href(&base, without_fragment(block[many]), anywhere, here);
            __builtin_prefetch(cache->slots + (hashes[many] & cache->mask));
        }
        for (size_t i = 0; i < many; i++) {
            uint64_t *pair = cache->slots + (hashes[i] & cache->mask);
            if (pair[0] == hashes[i] || pair[1] == hashes[i]) continue;
            pair[1] = pair[0];
            pair[0] = hashes[i];
            memcpy(kept + kept_size, block[i].start, block[i].size + 1);
            kept_size += block[i].size + 1;
        }
    }
    return (ptrdiff_t)kept_size;
}
