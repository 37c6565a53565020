using System;
using System.Numerics;

// The structs mirror those of throng.h, field for field. Only the native library writes most of them.
#pragma warning disable CS0649

namespace Throng
{
    /// <summary>In metres, with Y up, right-handed. <see cref="Axes"/> converts it.</summary>
    public readonly struct Vec3
    {
        public readonly double X, Y, Z;

        public Vec3(double x, double y, double z) => (X, Y, Z) = (x, y, z);

        public override string ToString() => FormattableString.Invariant($"{X:F3} {Y:F3} {Z:F3}");
    }

    /// <summary>A box along the axes.</summary>
    public readonly struct Box
    {
        public readonly Vec3 Min, Max;

        public Box(Vec3 min, Vec3 max) => (Min, Max) = (min, max);
    }

    /// <summary>A box in which characters climb.</summary>
    public readonly struct Ladder
    {
        public readonly Box Bounds;
        /// <summary>Which way a climber faces: towards the wall.</summary>
        public readonly double YawRad;
    }

    /// <summary>The other six are for abilities: see <see cref="ThrongLevel.AbilityFlag"/>.</summary>
    [Flags]
    public enum MoveFlags : byte { None = 0, Jump = 1, Crouch = 2 }

    /// <summary>What the player wants during one frame. The default is standing still.</summary>
    public struct MoveInput
    {
        /// <summary>In world axes. Its length, up to 1, is the strength.</summary>
        public Vec3 Direction;
        /// <summary>About +Y. Zero faces +Z, and a quarter turn +X.</summary>
        public double YawRad;
        public double PitchRad;
        public MoveFlags Flags;
    }

    public enum MoveMode { Walking, Falling, Swimming, Flying, None, Climbing }

    /// <summary>How other characters are drawn.</summary>
    public enum Smoothing : uint { Exponential, Linear, Buffered, Off }

    /// <summary>A character as it should be drawn now. It is an upright capsule, unless it is a body.</summary>
    public readonly struct CharacterPose
    {
        public readonly ulong Character;
        /// <summary>The capsule's lowest point, or a body's centre.</summary>
        public readonly Vec3 Feet;
        /// <summary>Relative to its platform, if it has one.</summary>
        public readonly Vec3 Velocity;
        public readonly double YawRad, RadiusM, HeightM;
        public readonly MoveMode Mode;
        private readonly byte isCrouched;
        /// <summary>0 for none, and otherwise its place among the profiles, in the order of their names.</summary>
        public readonly byte Profile;

        public bool IsCrouched => isCrouched != 0;
    }

    public enum InstanceShape : byte { Capsule, Sphere, Box }

    /// <summary>
    /// A proxy in the form that a GPU takes: scale a model of one metre each way, rotate it, and add the position. An array
    /// of these can be uploaded as it is. The axes are Throng's.
    /// </summary>
    public readonly struct Instance
    {
        public readonly ulong Character;
        /// <summary>A character's feet or a body's centre, less the origin that was given.</summary>
        public readonly Vector3 Position;
        public readonly Quaternion Rotation;
        /// <summary>Its width, height and depth.</summary>
        public readonly Vector3 Scale;
        /// <summary>Along the ground, in metres a second.</summary>
        public readonly float Speed;
        public readonly float PitchRad, AnimationTimeS;
        public readonly uint Animation, Team;
        public readonly byte Profile;
        public readonly InstanceShape Shape;
        private readonly byte mode, isFar;

        public MoveMode Mode => (MoveMode)mode;
        /// <summary>It is beyond the nearest 256, and so is placed more coarsely and has no pitch.</summary>
        public bool IsFar => isFar != 0;
    }

    /// <summary>What a character's animator needs besides its pose.</summary>
    public readonly struct CharacterAnimation
    {
        /// <summary>How far up it looks, from minus to plus a quarter turn.</summary>
        public readonly double PitchRad;
        /// <summary>How far into its animation it is. Zero if none has been set.</summary>
        public readonly double AnimationTimeS;
        /// <summary>The number that the game's backend has set. The player's own character has none.</summary>
        public readonly uint Animation;
    }

    /// <summary>A rotation, as a quaternion of length 1. <see cref="Axes"/> converts it.</summary>
    public readonly struct Quat
    {
        public readonly double X, Y, Z, W;

        public Quat(double x, double y, double z, double w) => (X, Y, Z, W) = (x, y, z, w);
    }

    public enum BodyShape { Sphere, Box }

    /// <summary>A rigid body as it should be drawn now: turn its shape by the orientation, then add the centre.</summary>
    public readonly struct BodyPose
    {
        public readonly Vec3 Centre;
        /// <summary>Along the body's own axes. For a sphere, each is the diameter.</summary>
        public readonly Vec3 Size;
        public readonly Quat Orientation;
        public readonly BodyShape Shape;
    }

    /// <summary>Where to draw one of the level's platforms: turn its triangles about +Y, then add the pivot.</summary>
    public readonly struct PlatformPose
    {
        public readonly Vec3 Pivot;
        public readonly double YawRad;
    }

    /// <summary>A door or a platform that the game's backend has set. It is an upright box, or a deck.</summary>
    public readonly struct WorldObject
    {
        public readonly Vec3 Centre, Size;
        public readonly double YawRad;
        public readonly uint Id;
        private readonly byte isDoor, isOpen;

        public bool IsDoor => isDoor != 0;
        public bool IsOpen => isOpen != 0;
    }

    /// <summary>A level that is being fetched. Once all bytes are there, it is being loaded.</summary>
    public readonly struct LevelProgress
    {
        public readonly ulong LevelHash, ReceivedBytes, TotalBytes;
    }

    /// <summary>How a session is going. The counts are since it began.</summary>
    public readonly struct LinkStats
    {
        public readonly ulong SentBytes, ReceivedBytes;
        /// <summary>Of wrong predictions. Teleports and respawns do not count.</summary>
        public readonly ulong Corrections;
        public readonly ulong Handoffs, Resumes;
        /// <summary>As of the last ping, of which there is one every 5 s. Zero before the first.</summary>
        public readonly uint RoundTripUs;
        /// <summary>The share of the gateway's packets that were lost between the last two pings.</summary>
        public readonly float Loss;
        private readonly byte isResuming;

        public bool IsResuming => isResuming != 0;
    }
}
