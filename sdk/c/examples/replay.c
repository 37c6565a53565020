// Plays recorded input offline, and prints the hash of the last state.
// Each line of the recording is a frame: microseconds, the direction's x, y and z, yaw, pitch and flags.
#include "common.h"
#include <inttypes.h>

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: replay LEVEL_FILE RECORDING\n", stderr);
        return EXIT_FAILURE;
    }
    ThrongLevel *level = load_level(argv[1]);
    ThrongSimulation *simulation;
    check(throng_simulation_new(level, &simulation));
    FILE *recording = open_file(argv[2]);
    ThrongInput input;
    uint32_t duration_us;
    while (fscanf(recording, "%" SCNu32 "%lf%lf%lf%lf%lf%" SCNu8, &duration_us, &input.direction.x, &input.direction.y,
                  &input.direction.z, &input.yaw_rad, &input.pitch_rad, &input.flags) == 7) {
        check(throng_simulation_step(simulation, &input, duration_us));
    }
    fclose(recording);
    uint64_t hash;
    ThrongPose pose;
    check(throng_simulation_hash(simulation, &hash));
    check(throng_simulation_pose(simulation, &pose));
    printf("%016" PRIx64 " at %.3f %.3f %.3f\n", hash, pose.feet.x, pose.feet.y, pose.feet.z);
    throng_simulation_free(simulation);
    throng_level_free(level);
    return EXIT_SUCCESS;
}
