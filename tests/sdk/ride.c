// Waits until it is a passenger, and then describes the bodies, the passengers and the decks in sight.
#include "common.h"
#include <threads.h>

enum { PROXIES = 4, OBJECTS = 2 };

static void print_vector(const char *name, ThrongVec3 vector) {
    printf(" %s %f %f %f", name, vector.x, vector.y, vector.z);
}

static void describe_character(const ThrongClient *client, const ThrongPose *pose) {
    ThrongBody body;
    uint64_t carrier;
    check(throng_client_carrier(client, pose->character, &carrier));
    if (throng_client_body(client, pose->character, &body) == THRONG_STATUS_OK) {
        const ThrongQuat turn = body.orientation;
        printf("%s %d:", body.shape == THRONG_BODY_SHAPE_BOX ? "box" : "sphere", (int)pose->character);
        print_vector("centre", body.centre);
        print_vector("size", body.size);
        printf(" orientation %f %f %f %f\n", turn.x, turn.y, turn.z, turn.w);
    } else {
        printf("character %d: carrier %d", (int)pose->character, (int)carrier);
        print_vector("feet", pose->feet);
        puts("");
    }
}

static void describe_object(const ThrongClient *client, const ThrongLevel *level, uint32_t id) {
    uint16_t deck;
    if (throng_client_object_deck(client, id, &deck) != THRONG_STATUS_OK) {
        printf("object %u:\n", id);
        return;
    }
    ThrongBytes name;
    ThrongVec3 corners[16], sum = {0, 0, 0};
    size_t decks, count;
    check(throng_level_deck_count(level, &decks));
    check(throng_level_deck_name(level, deck, &name));
    check(throng_level_deck_triangles(level, deck, corners, 16, &count));
    for (size_t index = 0; index < count && index < 16; index++) {
        sum = (ThrongVec3){sum.x + corners[index].x, sum.y + corners[index].y, sum.z + corners[index].z};
    }
    printf("%s %u: deck %d of %zu corners %zu", (const char *)name.data, id, deck, decks, count);
    print_vector("sum", sum);
    puts("");
}

int main(int argc, char **argv) {
    if (argc != 3) return EXIT_FAILURE;
    setbuf(stdout, NULL);
    ThrongLevel *level = load_level(argv[1]);
    size_t length;
    uint8_t *ticket = read_file(argv[2], &length);
    ThrongClient *client;
    check(throng_client_connect(level, ticket, length, THRONG_SMOOTHING_EXPONENTIAL, &client));
    free(ticket);

    ThrongPose own, others[PROXIES];
    ThrongObject objects[OBJECTS];
    size_t proxy_count = 0, object_count = 0;
    uint64_t carrier = 0;
    bool has_joined = false;
    while (!carrier || own.feet.y < 2.99 || proxy_count != PROXIES || object_count != OBJECTS) {
        thrd_sleep(&(struct timespec){.tv_nsec = 16000000}, NULL);
        check(throng_client_update(client, &(ThrongInput){.flags = 0}));
        if (throng_client_own_pose(client, &own) != THRONG_STATUS_OK) continue;
        if (!has_joined) puts("joined");
        has_joined = true;
        check(throng_client_carrier(client, own.character, &carrier));
        check(throng_client_proxies(client, others, PROXIES, &proxy_count));
        check(throng_client_objects(client, objects, OBJECTS, &object_count));
    }
    describe_character(client, &own);
    for (size_t index = 0; index < PROXIES; index++) describe_character(client, &others[index]);
    for (size_t index = 0; index < OBJECTS; index++) describe_object(client, level, objects[index].id);
    puts("done");
    throng_client_free(client);
    throng_level_free(level);
    return EXIT_SUCCESS;
}
