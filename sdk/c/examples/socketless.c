// Plays for 200 frames through a socket and a clock of its own, as an engine with its own transport would.
#define _POSIX_C_SOURCE 200112L
#include "common.h"
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static uint64_t now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

// To stay short, this takes IPv4 only.
static int open_socket(void) {
    int udp = socket(AF_INET, SOCK_DGRAM, 0);
    fcntl(udp, F_SETFL, O_NONBLOCK);
    return udp;
}

static void receive_all(ThrongClient *client, int udp) {
    for (;;) {
        uint8_t bytes[THRONG_MAX_DATAGRAM_BYTES];
        struct sockaddr_in sender;
        socklen_t size = sizeof sender;
        ssize_t length = recvfrom(udp, bytes, sizeof bytes, 0, (struct sockaddr *)&sender, &size);
        if (length < 0) return;
        ThrongAddress from = {.port = ntohs(sender.sin_port)};
        memcpy(from.ip, &sender.sin_addr, 4);
        check(throng_client_receive(client, now_us(), &from, bytes, (size_t)length));
    }
}

static void send_all(ThrongClient *client, int udp) {
    for (;;) {
        ThrongDatagram next;
        check(throng_client_poll_datagram(client, &next));
        if (next.bytes.length == 0) return;
        struct sockaddr_in to = {.sin_family = AF_INET, .sin_port = htons(next.to.port)};
        memcpy(&to.sin_addr, next.to.ip, 4);
        sendto(udp, next.bytes.data, next.bytes.length, 0, (struct sockaddr *)&to, sizeof to);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: socketless TICKET_FILE\n", stderr);
        return EXIT_FAILURE;
    }
    size_t length;
    uint8_t *ticket = read_file(argv[1], &length);
    ThrongClient *client;
    check(throng_client_join_socketless(ticket, length, THRONG_SMOOTHING_EXPONENTIAL, NULL, now_us(), &client));
    free(ticket);

    int udp = open_socket();
    ThrongPose own;
    for (int frame = 0; frame < 200;) {
        receive_all(client, udp);
        check(throng_client_update_at(client, now_us(), &(ThrongInput){.direction = {.x = -1}}));
        send_all(client, udp);
        ThrongEvent event;
        do {
            check(throng_client_poll_event(client, &event));
            if (event.kind == THRONG_EVENT_KIND_NEEDS_NEW_PORT) {
                close(udp);
                udp = open_socket();
            }
        } while (event.kind != THRONG_EVENT_KIND_NONE);
        frame += throng_client_own_pose(client, &own) == THRONG_STATUS_OK;
        nanosleep(&(struct timespec){.tv_nsec = 16000000}, NULL);
    }
    ThrongVec3 confirmed;
    ThrongStats stats;
    check(throng_client_confirmed_feet(client, &confirmed));
    check(throng_client_stats(client, &stats));
    printf("the server has it at x = %.2f, after %" PRIu64 " corrections\n", confirmed.x, stats.corrections);

    check(throng_client_disconnect(client));
    send_all(client, udp);
    throng_client_free(client);
    close(udp);
    return EXIT_SUCCESS;
}
