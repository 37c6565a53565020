// Calls every function of the C interface wrongly. It is given the built-in level and a good ticket.
#include "common.h"
#include <assert.h>
#include <math.h>
#include <string.h>

#define FAILS(status, text, call) assert((call) == THRONG_STATUS_##status && strstr(throng_last_error(), text))
#define NULL_IS(name, call) FAILS(NULL_POINTER, name " is null", call)

static size_t count;
static uint64_t hash;
static ThrongPose pose;
static const ThrongInput still = {.flags = 0};

static void misuse_level(ThrongLevel *level, uint8_t *baked, size_t length) {
    ThrongLevel *other = NULL;
    NULL_IS("baked", throng_level_load(NULL, 9, &other));
    NULL_IS("level", throng_level_load(baked, length, NULL));
    FAILS(BAD_LEVEL, "not a baked", throng_level_load(NULL, 0, &other));
    FAILS(BAD_LEVEL, "truncated", throng_level_load(baked, length - 1, &other));
    FAILS(INVALID_ARGUMENT, "negative", throng_level_load(baked, (size_t)-1, &other));
    assert(!other);

    uint8_t flag;
    ThrongBounds bounds, nowhere = {.min = {.x = NAN}};
    NULL_IS("level", throng_level_hash(NULL, &hash));
    NULL_IS("hash", throng_level_hash(level, NULL));
    NULL_IS("level", throng_level_bounds(NULL, &bounds));
    NULL_IS("name", throng_level_ability_flag(level, NULL, &flag));
    FAILS(INVALID_ARGUMENT, "UTF-8", throng_level_ability_flag(level, "\xff", &flag));
    FAILS(NOT_FOUND, "\"fly\"", throng_level_ability_flag(level, "fly", &flag));
    NULL_IS("within", throng_level_triangles(level, NULL, NULL, 0, &count));
    NULL_IS("corners", throng_level_triangles(level, &nowhere, NULL, 1, &count));
    assert(!throng_level_triangles(level, &nowhere, NULL, 0, &count) && count == 0);
    FAILS(NOT_FOUND, "platform 3", throng_level_platform_triangles(level, 3, NULL, 0, &count));
    NULL_IS("count", throng_level_water(level, NULL, 0, NULL));
    NULL_IS("level", throng_level_ladders(NULL, NULL, 0, &count));
    ThrongBytes name;
    NULL_IS("level", throng_level_deck_count(NULL, &count));
    assert(!throng_level_deck_count(level, &count) && count == 0);
    NULL_IS("name", throng_level_deck_name(level, 0, NULL));
    FAILS(NOT_FOUND, "deck 0", throng_level_deck_name(level, 0, &name));
    FAILS(NOT_FOUND, "deck 0", throng_level_deck_triangles(level, 0, NULL, 0, &count));

    // A box has twelve triangles. Valgrind sees a write past the four corners.
    ThrongVec3 *corners = malloc(4 * sizeof *corners);
    assert(!throng_level_platform_triangles(level, 0, corners, 4, &count) && count == 36 && fabs(corners[3].x) == 2);
    free(corners);
}

static void misuse_client(ThrongLevel *level, uint8_t *ticket, size_t length) {
    ThrongClient *client = NULL;
    NULL_IS("level", throng_client_connect(NULL, ticket, length, 0, &client));
    NULL_IS("ticket", throng_client_connect(level, NULL, length, 0, &client));
    NULL_IS("client", throng_client_connect(level, ticket, length, 0, NULL));
    FAILS(INVALID_ARGUMENT, "smoothing", throng_client_connect(level, ticket, length, 4, &client));
    FAILS(BAD_TICKET, "2048 bytes, not 2047", throng_client_connect(level, ticket, length - 1, 0, &client));
    ticket[0] ^= 1;
    FAILS(BAD_TICKET, "corrupt", throng_client_connect(level, ticket, length, 0, &client));
    ticket[0] ^= 1;
    NULL_IS("ticket", throng_client_join(NULL, length, 0, NULL, &client));
    FAILS(INVALID_ARGUMENT, "smoothing", throng_client_join(ticket, length, 4, NULL, &client));
    FAILS(INVALID_ARGUMENT, "UTF-8", throng_client_join(ticket, length, 0, "\xff", &client));
    assert(!client);

    ThrongLevel *fetched = NULL;
    ThrongLevelProgress progress;
    NULL_IS("client", throng_client_level(NULL, &fetched));
    NULL_IS("client", throng_client_level_progress(NULL, &progress));
    // Without an update it sends nothing, so the ticket stays unused.
    check(throng_client_join(ticket, length, 0, "", &client));
    FAILS(NOT_FOUND, "no level", throng_client_level(client, &fetched));
    FAILS(NOT_FOUND, "no level", throng_client_level_progress(client, &progress));
    assert(!fetched);
    throng_client_free(client);

    ThrongEvent event;
    ThrongBytes value;
    ThrongStats stats;
    ThrongAnimationState state;
    ThrongBody body;
    uint16_t deck;
    NULL_IS("client", throng_client_body(NULL, 1, &body));
    NULL_IS("client", throng_client_carrier(NULL, 1, &pose.character));
    NULL_IS("client", throng_client_object_deck(NULL, 1, &deck));
    NULL_IS("client", throng_client_animation_state(NULL, 1, &state));
    NULL_IS("client", throng_client_given_yaw(NULL, &pose.yaw_rad));
    NULL_IS("client", throng_client_granted_abilities(NULL, &pose.profile));
    NULL_IS("client", throng_client_update(NULL, &still));
    NULL_IS("client", throng_client_poll_event(NULL, &event));
    NULL_IS("client", throng_client_own_pose(NULL, &pose));
    NULL_IS("client", throng_client_proxies(NULL, &pose, 1, &count));
    NULL_IS("client", throng_client_instances(NULL, NULL, NULL, 0, &count));
    NULL_IS("client", throng_client_set_max_visible(NULL, 100));
    NULL_IS("client", throng_client_attribute(NULL, 1, "name", &value));
    NULL_IS("client", throng_client_platforms(NULL, NULL, 0, &count));
    NULL_IS("client", throng_client_objects(NULL, NULL, 0, &count));
    NULL_IS("client", throng_client_act(NULL, NULL, 0));
    NULL_IS("client", throng_client_add_level(NULL, level));
    NULL_IS("client", throng_client_level_hash(NULL, &hash));
    NULL_IS("client", throng_client_stats(NULL, &stats));
    NULL_IS("client", throng_client_disconnect(NULL));

    check(throng_client_connect(level, ticket, length, 0, &client));
    NULL_IS("input", throng_client_update(client, NULL));
    FAILS(INVALID_ARGUMENT, "finite", throng_client_update(client, &(ThrongInput){.yaw_rad = INFINITY}));
    NULL_IS("event", throng_client_poll_event(client, NULL));
    NULL_IS("poses", throng_client_proxies(client, NULL, 1, &count));
    NULL_IS("instances", throng_client_instances(client, NULL, NULL, 1, &count));
    FAILS(INVALID_ARGUMENT, "finite", throng_client_instances(client, &(ThrongVec3){.x = NAN}, NULL, 0, &count));
    NULL_IS("payload", throng_client_act(client, NULL, 1));
    NULL_IS("level", throng_client_add_level(client, NULL));
    FAILS(NOT_FOUND, "out of sight", throng_client_animation_state(client, 1, &state));
    NULL_IS("body", throng_client_body(client, 1, NULL));
    FAILS(NOT_FOUND, "out of sight", throng_client_body(client, 1, &body));
    FAILS(NOT_FOUND, "out of sight", throng_client_carrier(client, 1, &pose.character));
    FAILS(NOT_FOUND, "no deck", throng_client_object_deck(client, 1, &deck));
    FAILS(NOT_PLAYING, "not joined", throng_client_own_pose(client, &pose));
    FAILS(NOT_PLAYING, "not in the world", throng_client_act(client, NULL, 0));
    assert(!throng_client_attribute(client, 1, "name", &value) && value.length == 0 && value.data[0] == 0);
    check(throng_client_disconnect(client));
    FAILS(LOGGED_OUT, "logged out", throng_client_update(client, &still));
    check(throng_client_poll_event(client, &event));
    assert(event.kind == THRONG_EVENT_KIND_DISCONNECTED && event.status == THRONG_STATUS_LOGGED_OUT);
    throng_client_free(client);
}

static void misuse_socketless(const uint8_t *ticket, size_t length) {
    ThrongClient *client;
    ThrongDatagram datagram;
    ThrongWebAccess access;
    ThrongVec3 feet;
    ThrongAddress nowhere = {.port = 1};
    FAILS(BAD_TICKET, "2048", throng_client_join_socketless(ticket, 7, 0, NULL, 0, &client));
    FAILS(INVALID_ARGUMENT, "negative", throng_client_join_socketless(ticket, length, 0, NULL, UINT64_MAX, &client));
    check(throng_client_join(ticket, length, 0, "", &client));
    FAILS(INVALID_ARGUMENT, "own socket", throng_client_update_at(client, 0, &still));
    FAILS(INVALID_ARGUMENT, "own socket", throng_client_poll_datagram(client, &datagram));
    throng_client_free(client);

    check(throng_client_join_socketless(ticket, length, 0, NULL, 5, &client));
    FAILS(INVALID_ARGUMENT, "socketless", throng_client_update(client, &still));
    FAILS(NOT_PLAYING, "not joined", throng_client_confirmed_feet(client, &feet));
    FAILS(NOT_FOUND, "takes no browsers", throng_client_web_access(client, &nowhere, &access));
    NULL_IS("from", throng_client_receive(client, 5, NULL, ticket, 1));
    NULL_IS("datagram", throng_client_receive(client, 5, &nowhere, NULL, 1));
    check(throng_client_receive(client, 5, &nowhere, ticket, length));
    // A time that steps back is taken as the last. The first datagram is netcode's connection request.
    check(throng_client_update_at(client, 0, &still));
    check(throng_client_poll_datagram(client, &datagram));
    assert(datagram.bytes.length == 1078 && datagram.to.ip[0] == 127 && !datagram.to.is_ipv6);
    check(throng_client_web_access(client, &datagram.to, &access));
    assert(strstr((const char *)access.websocket_url.data, "ws://127.0.0.1:") && access.certificate_hashes.length == 32);
    assert(!throng_client_poll_datagram(client, &datagram) && datagram.bytes.length == 0);
    // On the game's clock, the ticket's 10 s pass at once.
    FAILS(NO_ANSWER, "no gateway answered", throng_client_update_at(client, 10000005, &still));
    throng_client_free(client);
}

int main(int argc, char **argv) {
    assert(argc == 3 && !strcmp(throng_last_error(), ""));
    size_t level_length, ticket_length;
    uint8_t *baked = read_file(argv[1], &level_length), *ticket = read_file(argv[2], &ticket_length);
    ThrongLevel *level = load_level(argv[1]);
    misuse_level(level, baked, level_length);
    misuse_client(level, ticket, ticket_length);
    misuse_socketless(ticket, ticket_length);

    ThrongSimulation *simulation;
    FAILS(INVALID_ARGUMENT, "mode must be", throng_simulation_set_mode(NULL, THRONG_MODE_SWIMMING));
    NULL_IS("simulation", throng_simulation_set_mode(NULL, THRONG_MODE_FLYING));
    NULL_IS("level", throng_simulation_new(NULL, &simulation));
    NULL_IS("simulation", throng_simulation_step(NULL, &still, 1));
    NULL_IS("simulation", throng_simulation_pose(NULL, &pose));
    NULL_IS("simulation", throng_simulation_hash(NULL, &hash));
    throng_simulation_free(NULL);
    throng_client_free(NULL);
    throng_level_free(NULL);
    throng_level_free(level);
    free(baked);
    free(ticket);
    printf("sizes %zu %zu %zu %zu %zu %zu %zu %zu %zu\n", sizeof(ThrongInput), sizeof(ThrongPose), sizeof(ThrongEvent),
           sizeof(ThrongStats), sizeof(ThrongObject), sizeof(ThrongPlatform), sizeof(ThrongBounds), sizeof(ThrongBody),
           sizeof(ThrongInstance));
    return EXIT_SUCCESS;
}
