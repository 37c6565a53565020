// Climbs the level's ladder, looking up, until another climber is a second into an animation.
#include "common.h"
#include <math.h>
#include <threads.h>

static bool has_seen_an_animation(const ThrongClient *client) {
    ThrongPose others[8];
    size_t count;
    check(throng_client_proxies(client, others, 8, &count));
    for (size_t index = 0; index < count && index < 8; index++) {
        ThrongAnimationState state;
        check(throng_client_animation_state(client, others[index].character, &state));
        if (others[index].mode == THRONG_MODE_CLIMBING && state.animation_time_s > 1) {
            printf("sees animation %u, pitch %.1f\n", state.animation, state.pitch_rad);
            return true;
        }
    }
    return false;
}

int main(int argc, char **argv) {
    if (argc != 3) return EXIT_FAILURE;
    setbuf(stdout, NULL);
    ThrongLevel *level = load_level(argv[1]);
    ThrongLadder ladder;
    size_t count, length;
    check(throng_level_ladders(level, &ladder, 1, &count));
    printf("%zu ladder, %.0f m high\n", count, ladder.bounds.max.y);
    uint8_t *ticket = read_file(argv[2], &length);
    ThrongClient *client;
    check(throng_client_connect(level, ticket, length, THRONG_SMOOTHING_EXPONENTIAL, &client));
    free(ticket);

    const ThrongInput input = {.direction = {sin(ladder.yaw_rad), 0, cos(ladder.yaw_rad)}, .pitch_rad = 0.5};
    ThrongPose own = {.mode = THRONG_MODE_NONE};
    while (own.feet.y < 2 || !has_seen_an_animation(client)) {
        thrd_sleep(&(struct timespec){.tv_nsec = 16000000}, NULL);
        check(throng_client_update(client, &input));
        ThrongEvent event;
        while (!throng_client_poll_event(client, &event) && event.kind != THRONG_EVENT_KIND_NONE) {
            double yaw_rad;
            check(throng_client_given_yaw(client, &yaw_rad));
            if (event.kind == THRONG_EVENT_KIND_TURNED) printf("turned to %.2f\n", yaw_rad);
        }
        throng_client_own_pose(client, &own);
    }
    uint8_t flags;
    ThrongStats stats;
    check(throng_client_granted_abilities(client, &flags));
    check(throng_client_stats(client, &stats));
    printf("climbing %d, granted %d, corrections %d\n", own.mode == THRONG_MODE_CLIMBING, flags, (int)stats.corrections);
    throng_client_free(client);
    throng_level_free(level);
    return EXIT_SUCCESS;
}
