// Plays recorded input offline, and prints the hash of the last state, and then a hash of every state.
// Each line of the recording is a frame: microseconds, the direction's x, y and z, yaw, pitch and flags.
// A line of `walking`, `flying` or `none` sets the mode.
#include "common.h"
#include <inttypes.h>
#include <string.h>

// Returns whether the line names a mode.
static bool set_mode(ThrongSimulation *simulation, const char *line) {
    const char *names[] = {"walking", "flying", "none"};
    const ThrongMode modes[] = {THRONG_MODE_WALKING, THRONG_MODE_FLYING, THRONG_MODE_NONE};
    for (int index = 0; index < 3; index++) {
        if (strncmp(line, names[index], strlen(names[index])) == 0) {
            check(throng_simulation_set_mode(simulation, modes[index]));
            return true;
        }
    }
    return false;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: replay LEVEL_FILE RECORDING\n", stderr);
        return EXIT_FAILURE;
    }
    ThrongLevel *level = load_level(argv[1]);
    ThrongSimulation *simulation;
    check(throng_simulation_new(level, &simulation));
    FILE *recording = open_file(argv[2]);
    uint64_t hash = 0;
    uint64_t all_hashes = 0;
    char line[512];
    while (fgets(line, sizeof line, recording)) {
        ThrongInput input;
        uint32_t duration_us;
        if (set_mode(simulation, line) ||
            sscanf(line, "%" SCNu32 "%lf%lf%lf%lf%lf%" SCNu8, &duration_us, &input.direction.x, &input.direction.y,
                   &input.direction.z, &input.yaw_rad, &input.pitch_rad, &input.flags) != 7) {
            continue;
        }
        check(throng_simulation_step(simulation, &input, duration_us));
        check(throng_simulation_hash(simulation, &hash));
        all_hashes = all_hashes * 31 + hash;
    }
    fclose(recording);
    ThrongPose pose;
    check(throng_simulation_pose(simulation, &pose));
    printf("%016" PRIx64 " at %.3f %.3f %.3f\n", hash, pose.feet.x, pose.feet.y, pose.feet.z);
    printf("%016" PRIx64 " over all frames\n", all_hashes);
    throng_simulation_free(simulation);
    throng_level_free(level);
    return EXIT_SUCCESS;
}
