#nullable enable
using System;
using System.Runtime.InteropServices;

// Only the native library writes the structs' fields.
#pragma warning disable CS0649

namespace Throng
{
    /// <summary>The functions of throng.h. No argument needs converting, except for names.</summary>
    internal static class Native
    {
        private const string Library = "throng_c";

        internal static void Check(Status status)
        {
            if (status != Status.Ok)
            {
                throw new ThrongException(status, Marshal.PtrToStringUTF8(throng_last_error()));
            }
        }

        internal delegate Status Lister<T>(ref T start, nuint capacity, out nuint count);

        /// <summary>Asks how many there are, and then for all of them.</summary>
        internal static T[] ListAll<T>(Lister<T> list)
        {
            Check(list(ref MemoryMarshal.GetReference(Span<T>.Empty), 0, out var count));
            var items = new T[count];
            Check(list(ref MemoryMarshal.GetReference(items.AsSpan()), count, out _));
            return items;
        }

        internal readonly struct Bytes
        {
            internal readonly IntPtr Data;
            internal readonly nuint Length;
        }

        internal readonly struct Event
        {
            internal readonly EventKind Kind;
            internal readonly Status Status;
            internal readonly ulong Id, LevelHash;
            internal readonly double DistanceM;
            internal readonly Bytes Bytes;
        }

        internal readonly struct Datagram
        {
            internal readonly Bytes Bytes;
            internal readonly GatewayAddress To;
        }

        internal readonly struct WebAccess
        {
            internal readonly Bytes WebTransportUrl, WebSocketUrl, CertificateHashes;
        }

        internal abstract class Handle : SafeHandle
        {
            protected Handle() : base(IntPtr.Zero, ownsHandle: true) { }

            public override bool IsInvalid => handle == IntPtr.Zero;

            protected abstract void Free();

            protected override bool ReleaseHandle()
            {
                Free();
                return true;
            }
        }

        internal sealed class Level : Handle
        {
            protected override void Free() => throng_level_free(handle);
        }

        internal sealed class Client : Handle
        {
            protected override void Free() => throng_client_free(handle);
        }

        internal sealed class Simulation : Handle
        {
            protected override void Free() => throng_simulation_free(handle);
        }

        [DllImport(Library)]
        private static extern IntPtr throng_last_error();

        [DllImport(Library)]
        internal static extern Status throng_level_load(ref byte baked, nuint length, out Level level);

        [DllImport(Library)]
        private static extern void throng_level_free(IntPtr level);

        [DllImport(Library)]
        internal static extern Status throng_level_hash(Level level, out ulong hash);

        [DllImport(Library)]
        internal static extern Status throng_level_bounds(Level level, out Box bounds);

        [DllImport(Library)]
        internal static extern Status throng_level_ability_flag(
            Level level, [MarshalAs(UnmanagedType.LPUTF8Str)] string name, out MoveFlags flag);

        [DllImport(Library)]
        internal static extern Status throng_level_triangles(
            Level level, in Box within, ref Vec3 corners, nuint capacity, out nuint count);

        [DllImport(Library)]
        internal static extern Status throng_level_platform_triangles(
            Level level, ushort platform, ref Vec3 corners, nuint capacity, out nuint count);

        [DllImport(Library)]
        internal static extern Status throng_level_deck_count(Level level, out nuint count);

        [DllImport(Library)]
        internal static extern Status throng_level_deck_name(Level level, ushort deck, out Bytes name);

        [DllImport(Library)]
        internal static extern Status throng_level_deck_triangles(
            Level level, ushort deck, ref Vec3 corners, nuint capacity, out nuint count);

        [DllImport(Library)]
        internal static extern Status throng_level_ladders(
            Level level, ref Ladder ladders, nuint capacity, out nuint count);

        [DllImport(Library)]
        internal static extern Status throng_level_water(Level level, ref Box boxes, nuint capacity, out nuint count);

        [DllImport(Library)]
        internal static extern Status throng_client_join(
            ref byte ticket, nuint length, Smoothing smoothing,
            [MarshalAs(UnmanagedType.LPUTF8Str)] string? cacheFolder, out Client client);

        [DllImport(Library)]
        internal static extern Status throng_client_connect(
            Level level, ref byte ticket, nuint length, Smoothing smoothing, out Client client);

        [DllImport(Library)]
        private static extern void throng_client_free(IntPtr client);

        [DllImport(Library)]
        internal static extern Status throng_client_disconnect(Client client);

        [DllImport(Library)]
        internal static extern Status throng_client_update(Client client, in MoveInput input);

        [DllImport(Library)]
        internal static extern Status throng_client_poll_event(Client client, out Event next);

        [DllImport(Library)]
        internal static extern Status throng_client_own_pose(Client client, out CharacterPose pose);

        [DllImport(Library)]
        internal static extern Status throng_client_proxies(
            Client client, ref CharacterPose poses, nuint capacity, out nuint count);

        [DllImport(Library)]
        internal static extern Status throng_client_instances(
            Client client, in Vec3 origin, ref Instance instances, nuint capacity, out nuint count);

        [DllImport(Library)]
        internal static extern Status throng_client_set_max_visible(Client client, uint characters);

        [DllImport(Library)]
        internal static extern Status throng_client_animation_state(
            Client client, ulong character, out CharacterAnimation state);

        [DllImport(Library)]
        internal static extern Status throng_client_body(Client client, ulong character, out BodyPose body);

        [DllImport(Library)]
        internal static extern Status throng_client_carrier(Client client, ulong character, out ulong carrier);

        [DllImport(Library)]
        internal static extern Status throng_client_given_yaw(Client client, out double yawRad);

        [DllImport(Library)]
        internal static extern Status throng_client_granted_abilities(Client client, out MoveFlags flags);

        [DllImport(Library)]
        internal static extern Status throng_client_attribute(
            Client client, ulong character, [MarshalAs(UnmanagedType.LPUTF8Str)] string name, out Bytes value);

        [DllImport(Library)]
        internal static extern Status throng_client_platforms(
            Client client, ref PlatformPose platforms, nuint capacity, out nuint count);

        [DllImport(Library)]
        internal static extern Status throng_client_objects(
            Client client, ref WorldObject objects, nuint capacity, out nuint count);

        [DllImport(Library)]
        internal static extern Status throng_client_object_deck(Client client, uint objectId, out ushort deck);

        [DllImport(Library)]
        internal static extern Status throng_client_act(Client client, ref byte payload, nuint length);

        [DllImport(Library)]
        internal static extern Status throng_client_add_level(Client client, Level level);

        [DllImport(Library)]
        internal static extern Status throng_client_level(Client client, out Level level);

        [DllImport(Library)]
        internal static extern Status throng_client_level_progress(Client client, out LevelProgress progress);

        [DllImport(Library)]
        internal static extern Status throng_client_level_hash(Client client, out ulong hash);

        [DllImport(Library)]
        internal static extern Status throng_client_stats(Client client, out LinkStats stats);

        [DllImport(Library)]
        internal static extern Status throng_client_confirmed_feet(Client client, out Vec3 feet);

        [DllImport(Library)]
        internal static extern Status throng_client_join_socketless(
            ref byte ticket, nuint length, Smoothing smoothing,
            [MarshalAs(UnmanagedType.LPUTF8Str)] string? cacheFolder, ulong nowUs, out Client client);

        [DllImport(Library)]
        internal static extern Status throng_client_receive(
            Client client, ulong nowUs, in GatewayAddress from, ref byte datagram, nuint length);

        [DllImport(Library)]
        internal static extern Status throng_client_update_at(Client client, ulong nowUs, in MoveInput input);

        [DllImport(Library)]
        internal static extern Status throng_client_poll_datagram(Client client, out Datagram datagram);

        [DllImport(Library)]
        internal static extern Status throng_client_web_access(Client client, in GatewayAddress gateway, out WebAccess access);

        [DllImport(Library)]
        internal static extern Status throng_simulation_set_mode(Simulation simulation, MoveMode mode);

        [DllImport(Library)]
        internal static extern Status throng_simulation_new(Level level, out Simulation simulation);

        [DllImport(Library)]
        private static extern void throng_simulation_free(IntPtr simulation);

        [DllImport(Library)]
        internal static extern Status throng_simulation_step(Simulation simulation, in MoveInput input, uint durationUs);

        [DllImport(Library)]
        internal static extern Status throng_simulation_pose(Simulation simulation, out CharacterPose pose);

        [DllImport(Library)]
        internal static extern Status throng_simulation_hash(Simulation simulation, out ulong hash);
    }
}
