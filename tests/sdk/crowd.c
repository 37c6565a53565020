// Waits until it sees 400, describes character 7, and then asks for fewer.
#include "common.h"
#include <threads.h>

enum { CROWD = 400, FEWER = 300 };

static ThrongInstance instances[CROWD];

static void wait_until_it_sees(ThrongClient *client, size_t wanted) {
    size_t count = 0;
    while (count != wanted) {
        thrd_sleep(&(struct timespec){.tv_nsec = 16000000}, NULL);
        check(throng_client_update(client, &(ThrongInput){.flags = 0}));
        check(throng_client_instances(client, &(ThrongVec3){.x = 50}, instances, CROWD, &count));
    }
}

int main(int argc, char **argv) {
    if (argc != 2) return EXIT_FAILURE;
    size_t length, count;
    uint8_t *ticket = read_file(argv[1], &length);
    ThrongClient *client;
    check(throng_client_join(ticket, length, THRONG_SMOOTHING_EXPONENTIAL, NULL, &client));
    free(ticket);

    wait_until_it_sees(client, CROWD);
    for (const ThrongInstance *it = instances; it < instances + CROWD; it++) {
        if (it->character != 7) continue;
        printf("x %.1f height %.2f turn %.2f team %u animation %u far %d\n", it->position[0], it->scale[1],
               it->rotation[1], it->team, it->animation, it->is_far);
    }
    check(throng_client_set_max_visible(client, FEWER));
    wait_until_it_sees(client, FEWER);
    check(throng_client_proxies(client, NULL, 0, &count));
    printf("%zu in sight\n", count);
    throng_client_free(client);
    return EXIT_SUCCESS;
}
