// Joins, runs along -X for 300 frames with one jump, and prints what it sees.
#define _POSIX_C_SOURCE 199309L
#include "common.h"
#include <inttypes.h>
#include <time.h>

static void print_level(const ThrongClient *client) {
    ThrongLevel *level;
    check(throng_client_level(client, &level));
    ThrongBounds bounds;
    check(throng_level_bounds(level, &bounds));
    printf("level is %.0f m wide\n", bounds.max.x - bounds.min.x);
    throng_level_free(level);
}

static void print_events(ThrongClient *client) {
    for (;;) {
        ThrongEvent event;
        check(throng_client_poll_event(client, &event));
        switch (event.kind) {
        case THRONG_EVENT_KIND_NONE: return;
        case THRONG_EVENT_KIND_LEVEL_CHANGED: print_level(client); break;
        case THRONG_EVENT_KIND_JOINED: puts("Joined"); break;
        case THRONG_EVENT_KIND_JUMPED: puts("Jumped"); break;
        case THRONG_EVENT_KIND_HANDED_OFF: puts("HandedOff"); break;
        case THRONG_EVENT_KIND_MESSAGE: printf("hears %s\n", (const char *)event.bytes.data); break;
        default: break;
        }
    }
}

static void print_proxies(ThrongClient *client) {
    ThrongPose others[3];
    size_t count;
    check(throng_client_proxies(client, others, 3, &count));
    for (size_t index = 0; index < count && index < 3; index++) {
        ThrongBytes name;
        check(throng_client_attribute(client, others[index].character, "name", &name));
        printf("sees %s at x = %.2f\n", (const char *)name.data, others[index].feet.x);
    }
    ThrongStats stats;
    check(throng_client_stats(client, &stats));
    printf("%zu in sight, %" PRIu64 " handoffs, %" PRIu64 " corrections\n", count, stats.handoffs, stats.corrections);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: play TICKET_FILE\n", stderr);
        return EXIT_FAILURE;
    }
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    size_t length;
    uint8_t *ticket = read_file(argv[1], &length);
    ThrongClient *client;
    check(throng_client_join(ticket, length, THRONG_SMOOTHING_EXPONENTIAL, NULL, &client));
    free(ticket);

    ThrongPose own;
    for (int frame = 0; frame < 300;) {
        ThrongInput input = {.direction = {.x = -1}, .yaw_rad = -1.5708, .flags = frame == 30 ? THRONG_JUMP : 0};
        check(throng_client_update(client, &input));
        print_events(client);
        ThrongLevelProgress progress;
        if (throng_client_level_progress(client, &progress) == THRONG_STATUS_OK) {
            printf("has %" PRIu64 " of %" PRIu64 " bytes\n", progress.received_bytes, progress.total_bytes);
        }
        frame += throng_client_own_pose(client, &own) == THRONG_STATUS_OK;
        nanosleep(&(struct timespec){.tv_nsec = 16000000}, NULL);
    }
    printf("is at x = %.2f\n", own.feet.x);
    print_proxies(client);
    throng_client_free(client);
    return EXIT_SUCCESS;
}
