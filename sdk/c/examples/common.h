// What the example programs share.
#include <stdio.h>
#include <stdlib.h>
#include <throng.h>

// Ends the program if a call has failed.
static inline void check(ThrongStatus status) {
    if (status != THRONG_STATUS_OK) {
        fprintf(stderr, "error %d: %s\n", status, throng_last_error());
        exit(EXIT_FAILURE);
    }
}

static inline FILE *open_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    return file;
}

// The caller frees the bytes.
static inline uint8_t *read_file(const char *path, size_t *length) {
    FILE *file = open_file(path);
    fseek(file, 0, SEEK_END);
    size_t size = (size_t)ftell(file);
    rewind(file);
    uint8_t *bytes = (uint8_t *)malloc(size);
    *length = bytes ? fread(bytes, 1, size, file) : 0;
    fclose(file);
    return bytes;
}

static inline ThrongLevel *load_level(const char *path) {
    size_t length;
    uint8_t *baked = read_file(path, &length);
    ThrongLevel *level;
    check(throng_level_load(baked, length, &level));
    free(baked);
    return level;
}
