using System;
using System.Runtime.InteropServices;
using static Throng.Native;

namespace Throng
{
    /// <summary>A baked level, with its movement settings. Threads may share it.</summary>
    public sealed class ThrongLevel : IDisposable
    {
        internal readonly Level Handle;

        /// <summary>Reads the file that <c>throng level bake</c> writes, or the director serves.</summary>
        public ThrongLevel(ReadOnlySpan<byte> baked) : this(Load(baked)) { }

        internal ThrongLevel(Level handle)
        {
            Handle = handle;
            Check(throng_level_hash(Handle, out var hash));
            Check(throng_level_bounds(Handle, out var bounds));
            (Hash, Bounds) = (hash, bounds);
        }

        /// <summary>Equal hashes mean equal simulations.</summary>
        public ulong Hash { get; }

        /// <summary>The box around all its triangles.</summary>
        public Box Bounds { get; }

        /// <summary>The flag for an ability, such as "sprint", or None if the level has no such ability.</summary>
        public MoveFlags AbilityFlag(string name)
        {
            var status = throng_level_ability_flag(Handle, name, out var flag);
            Check(status == Status.NotFound ? Status.Ok : status);
            return status == Status.Ok ? flag : MoveFlags.None;
        }

        /// <summary>Three corners for each triangle that touches a box, and maybe for a few more.</summary>
        public Vec3[] Triangles(Box within) => ListAll((ref Vec3 start, nuint capacity, out nuint count) =>
            throng_level_triangles(Handle, within, ref start, capacity, out count));

        /// <summary>Three corners for each triangle of a platform, around its pivot. They count from 0.</summary>
        public Vec3[] PlatformTriangles(ushort platform) => ListAll((ref Vec3 start, nuint capacity, out nuint count) =>
            throng_level_platform_triangles(Handle, platform, ref start, capacity, out count));

        /// <summary>The names of the models that the game's backend can give to platforms, by number.</summary>
        public string[] DeckNames()
        {
            Check(throng_level_deck_count(Handle, out var count));
            var names = new string[count];
            for (ushort deck = 0; deck < names.Length; deck++)
            {
                Check(throng_level_deck_name(Handle, deck, out var name));
                names[deck] = Marshal.PtrToStringUTF8(name.Data, (int)name.Length);
            }
            GC.KeepAlive(Handle);
            return names;
        }

        /// <summary>Three corners for each triangle of a deck, around its object's centre.</summary>
        public Vec3[] DeckTriangles(ushort deck) => ListAll((ref Vec3 start, nuint capacity, out nuint count) =>
            throng_level_deck_triangles(Handle, deck, ref start, capacity, out count));

        /// <summary>The boxes of water. The top of each is its surface.</summary>
        public Box[] Water() => ListAll((ref Box start, nuint capacity, out nuint count) =>
            throng_level_water(Handle, ref start, capacity, out count));

        public Ladder[] Ladders() => ListAll((ref Ladder start, nuint capacity, out nuint count) =>
            throng_level_ladders(Handle, ref start, capacity, out count));

        /// <summary>Clients and simulations that use the level go on working.</summary>
        public void Dispose() => Handle.Dispose();

        private static Level Load(ReadOnlySpan<byte> baked)
        {
            Check(throng_level_load(ref MemoryMarshal.GetReference(baked), (nuint)baked.Length, out var handle));
            return handle;
        }
    }
}
