using System;
using System.Text;

namespace Throng
{
    /// <summary>As in throng.h, which explains each. Later releases may add kinds.</summary>
    public enum EventKind
    {
        None, Joined, Disconnected, Corrected, Jumped, LeftLedge, Landed, Stuck, HandedOff, Resumed,
        Appeared, Disappeared, AttributesChanged, Message, ObjectChanged, EnteredWorld, NeedsLevel,
        Turned, AnimationChanged, LevelChanged, NeedsNewPort,
    }

    /// <summary>Something that has happened. Members that its kind does not use are zero or empty.</summary>
    public readonly struct ClientEvent
    {
        internal ClientEvent(in Native.Event raw, ReadOnlyMemory<byte> bytes) =>
            (Kind, Status, Id, LevelHash, DistanceM, Bytes) =
            (raw.Kind, raw.Status, raw.Id, raw.LevelHash, raw.DistanceM, bytes);

        public EventKind Kind { get; }
        /// <summary>Why the session has ended.</summary>
        public Status Status { get; }
        /// <summary>Of the character, the object or the world.</summary>
        public ulong Id { get; }
        /// <summary>Of the level that is needed, or has been entered.</summary>
        public ulong LevelHash { get; }
        /// <summary>Of a correction.</summary>
        public double DistanceM { get; }
        /// <summary>A message, or the reason for a correction or a disconnect. The next poll overwrites it.</summary>
        public ReadOnlyMemory<byte> Bytes { get; }

        /// <summary>The bytes as a new string.</summary>
        public string ReadText() => Encoding.UTF8.GetString(Bytes.Span);
    }
}
