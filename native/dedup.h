/* Also read by cffi, so plain declarations only.
 *
 * A "text" is `count` strings with a NUL between each two. Functions that pick some of their
 * input write the indexes of those into `picked`, which must hold `count`, and return how many.
 */

typedef struct SeenSet SeenSet;
typedef struct HrefCache HrefCache;

/* Fingerprint each string under a 16-byte key. Returns 0, or -1 if the text holds another count. */
int fingerprint_all(const char *key, const char *text, size_t size, size_t count, int64_t *out);

SeenSet *seen_new(void);
void seen_free(SeenSet *set);
size_t seen_count(const SeenSet *set);
size_t seen_bytes(const SeenSet *set);
/* Add fingerprints and pick the new ones (`picked` may be NULL). Returns -1 if memory ran out. */
ptrdiff_t seen_add(SeenSet *set, const int64_t *fingerprints, size_t count, uint32_t *picked);
/* Pick the fingerprints that are not in the set. */
size_t seen_missing(const SeenSet *set, const int64_t *fingerprints, size_t count, uint32_t *picked);

HrefCache *hrefs_new(const char *key, unsigned bits);
void hrefs_free(HrefCache *cache);
/* Copy the hrefs that may mean something new on this page to `kept`, which must hold `size`, and remember
 * them. `page` is a text of a context and the page's base URL. A NUL ends each href, also the last.
 * Returns the size of what was kept, or -1 if the input is not like that. */
ptrdiff_t hrefs_keep(HrefCache *cache, const char *page, size_t page_size, const char *hrefs, size_t size,
                     char *kept);
