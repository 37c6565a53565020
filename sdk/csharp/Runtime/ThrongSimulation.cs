using System;
using static Throng.Native;

namespace Throng
{
    /// <summary>One character with no cluster: for a menu, a test, or to check that a platform gets the same bits.</summary>
    public sealed class ThrongSimulation : IDisposable
    {
        private readonly Simulation handle;

        /// <summary>Drops a character at the level's first spawn point, at world time 0.</summary>
        public ThrongSimulation(ThrongLevel level) => Check(throng_simulation_new(level.Handle, out handle));

        /// <summary>Makes one move.</summary>
        public void Step(in MoveInput input, uint durationUs) => Check(throng_simulation_step(handle, input, durationUs));

        /// <summary>Sets Walking, Flying or None at the start of the next move, as a game's backend would.</summary>
        public void SetMode(MoveMode mode) => Check(throng_simulation_set_mode(handle, mode));

        public CharacterPose Pose()
        {
            Check(throng_simulation_pose(handle, out var pose));
            return pose;
        }

        /// <summary>Of every bit of the character's state.</summary>
        public ulong Hash()
        {
            Check(throng_simulation_hash(handle, out var hash));
            return hash;
        }

        public void Dispose() => handle.Dispose();
    }
}
