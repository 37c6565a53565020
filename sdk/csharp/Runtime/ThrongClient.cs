#nullable enable
using System;
using System.Runtime.InteropServices;
using static Throng.Native;

namespace Throng
{
    /// <summary>
    /// One login. It starts no thread and never blocks; use it from one thread at a time. What a frame needs makes no
    /// garbage: spans are over buffers that the next call of the same method overwrites.
    /// </summary>
    public sealed partial class ThrongClient : IDisposable
    {
        private readonly Client handle;
        private readonly Lister<CharacterPose> listProxies;
        private readonly Lister<Instance> listInstances;
        private readonly Lister<PlatformPose> listPlatforms;
        private readonly Lister<WorldObject> listObjects;
        private CharacterPose[] proxies = new CharacterPose[512];
        private Instance[] instances = new Instance[512];
        private Vec3 instancesOrigin;
        private PlatformPose[] platforms = new PlatformPose[64];
        private WorldObject[] objects = new WorldObject[64];
        private byte[] eventBytes = new byte[4096];

        /// <summary>
        /// Starts to connect, and fetches the level. A Joined or a Disconnected event says how that ends. Levels are kept
        /// in <paramref name="cacheFolder"/>: null is throng/levels in the user's cache folder, and "" keeps none.
        /// </summary>
        public ThrongClient(ReadOnlySpan<byte> ticket, Smoothing smoothing = Smoothing.Exponential, string? cacheFolder = null)
            : this(Join(ticket, smoothing, cacheFolder)) { }

        /// <summary>For a game that has a level. If the cluster has another, that is fetched.</summary>
        public ThrongClient(ThrongLevel level, ReadOnlySpan<byte> ticket, Smoothing smoothing = Smoothing.Exponential)
            : this(Connect(level, ticket, smoothing)) { }

        private ThrongClient(Client client)
        {
            handle = client;
            listProxies = (ref CharacterPose start, nuint capacity, out nuint count) =>
                throng_client_proxies(handle, ref start, capacity, out count);
            listInstances = (ref Instance start, nuint capacity, out nuint count) =>
                throng_client_instances(handle, instancesOrigin, ref start, capacity, out count);
            listPlatforms = (ref PlatformPose start, nuint capacity, out nuint count) =>
                throng_client_platforms(handle, ref start, capacity, out count);
            listObjects = (ref WorldObject start, nuint capacity, out nuint count) =>
                throng_client_objects(handle, ref start, capacity, out count);
        }

        /// <summary>Call it once a frame. It is false once the session has ended.</summary>
        public bool Update(in MoveInput input) => IsRunning(throng_client_update(handle, input));

        /// <summary>After each update, call it until it is false.</summary>
        public bool PollEvent(out ClientEvent next)
        {
            Check(throng_client_poll_event(handle, out var raw));
            var length = (int)raw.Bytes.Length;
            Array.Resize(ref eventBytes, Math.Max(eventBytes.Length, length));
            Marshal.Copy(raw.Bytes.Data, eventBytes, 0, length);
            next = new ClientEvent(raw, eventBytes.AsMemory(0, length));
            return raw.Kind != EventKind.None;
        }

        /// <summary>The player's own character, as predicted. It is false until that has joined.</summary>
        public bool TryGetOwnPose(out CharacterPose pose)
        {
            pose = default;
            return HasJoined(throng_client_own_pose(handle, out pose));
        }

        /// <summary>For debugging: where the feet were after the last move that the server has answered.</summary>
        public bool TryGetConfirmedFeet(out Vec3 feet)
        {
            feet = default;
            return HasJoined(throng_client_confirmed_feet(handle, out feet));
        }

        /// <summary>Every other character and every rigid body in sight, the near ones first.</summary>
        public ReadOnlySpan<CharacterPose> Proxies() => Fill(listProxies, ref proxies);

        /// <summary>
        /// The same, with all that instanced drawing needs. Positions are relative to <paramref name="origin"/>, such as the
        /// camera, so that they stay exact as floats.
        /// </summary>
        public ReadOnlySpan<Instance> Instances(Vec3 origin = default)
        {
            instancesOrigin = origin;
            return Fill(listInstances, ref instances);
        }

        /// <summary>Asks to see no more than this many characters, the nearest first. Less than 16 counts as 16.</summary>
        public void SetMaxVisible(uint characters) => Check(throng_client_set_max_visible(handle, characters));

        /// <summary>Where a character looks and what it plays. It is false if that is out of sight.</summary>
        public bool TryGetAnimationState(ulong character, out CharacterAnimation state)
        {
            state = default;
            return IsFound(throng_client_animation_state(handle, character, out state));
        }

        /// <summary>How to draw a proxy that is a rigid body. It is false for a character, or out of sight.</summary>
        public bool TryGetBody(ulong character, out BodyPose body)
        {
            body = default;
            return IsFound(throng_client_body(handle, character, out body));
        }

        /// <summary>
        /// Whom a character, which may be the player's own, is a passenger of. It is false if it is no passenger, or is
        /// out of sight.
        /// </summary>
        public bool TryGetCarrier(ulong character, out ulong carrier)
        {
            carrier = 0;
            return IsFound(throng_client_carrier(handle, character, out carrier)) && carrier != 0;
        }

        /// <summary>The way that the last Turned event turned the character. Turn the camera to it.</summary>
        public double GivenYawRad()
        {
            Check(throng_client_given_yaw(handle, out var yawRad));
            return yawRad;
        }

        /// <summary>The flags of the abilities that the character may use now.</summary>
        public MoveFlags GrantedAbilities()
        {
            Check(throng_client_granted_abilities(handle, out var flags));
            return flags;
        }

        /// <summary>Where the level's platforms are now, by number.</summary>
        public ReadOnlySpan<PlatformPose> Platforms() => Fill(listPlatforms, ref platforms);

        /// <summary>The doors and platforms that the game's backend has set around the player, by id.</summary>
        public ReadOnlySpan<WorldObject> Objects() => Fill(listObjects, ref objects);

        /// <summary>
        /// The model to draw in place of an object's box, for <see cref="ThrongLevel.DeckTriangles"/>. It is false if the
        /// object has none.
        /// </summary>
        public bool TryGetDeck(uint objectId, out ushort deck)
        {
            deck = 0;
            return IsFound(throng_client_object_deck(handle, objectId, out deck));
        }

        /// <summary>A new string, empty if there is none. Read it on Appeared and AttributesChanged.</summary>
        public string Attribute(ulong character, string name)
        {
            Check(throng_client_attribute(handle, character, name, out var value));
            var text = Marshal.PtrToStringUTF8(value.Data, (int)value.Length);
            GC.KeepAlive(handle);
            return text;
        }

        /// <summary>
        /// Sends the game's backend up to 1,000 bytes, with the time that is being drawn. It is false if the character is
        /// not playing, or acts too often.
        /// </summary>
        public bool TryAct(ReadOnlySpan<byte> payload)
        {
            var status = throng_client_act(handle, ref MemoryMarshal.GetReference(payload), (nuint)payload.Length);
            Check(status is Status.NotPlaying or Status.TooManyActions ? Status.Ok : status);
            return status == Status.Ok;
        }

        /// <summary>
        /// The level that the character is in, for drawing. Get it on each LevelChanged event, and dispose of it. It is
        /// null until the first has been fetched.
        /// </summary>
        public ThrongLevel? GetLevel() => IsFound(throng_client_level(handle, out var level)) ? new ThrongLevel(level) : null;

        /// <summary>It is false unless a level or a patch is being fetched.</summary>
        public bool TryGetLevelProgress(out LevelProgress progress)
        {
            progress = default;
            return IsFound(throng_client_level_progress(handle, out progress));
        }

        /// <summary>Gives it a level that the character may be teleported to, so that it need not be fetched.</summary>
        public void AddLevel(ThrongLevel level) => Check(throng_client_add_level(handle, level.Handle));

        /// <summary>The <see cref="ThrongLevel.Hash"/> of the level that the character is in.</summary>
        public ulong LevelHash()
        {
            Check(throng_client_level_hash(handle, out var hash));
            return hash;
        }

        public LinkStats Stats()
        {
            Check(throng_client_stats(handle, out var stats));
            return stats;
        }

        /// <summary>Logs out. The character is saved where it is.</summary>
        public void Disconnect() => Check(throng_client_disconnect(handle));

        /// <summary>Logs out, if it has not.</summary>
        public void Dispose() => handle.Dispose();

        private static Client Join(ReadOnlySpan<byte> ticket, Smoothing smoothing, string? cacheFolder)
        {
            ref var first = ref MemoryMarshal.GetReference(ticket);
            Check(throng_client_join(ref first, (nuint)ticket.Length, smoothing, cacheFolder, out var client));
            return client;
        }

        private static Client Connect(ThrongLevel level, ReadOnlySpan<byte> ticket, Smoothing smoothing)
        {
            ref var first = ref MemoryMarshal.GetReference(ticket);
            Check(throng_client_connect(level.Handle, ref first, (nuint)ticket.Length, smoothing, out var client));
            return client;
        }

        private static bool IsRunning(Status status)
        {
            Check(status >= Status.TicketExpired ? Status.Ok : status);
            return status == Status.Ok;
        }

        private static bool HasJoined(Status status)
        {
            Check(status == Status.NotPlaying ? Status.Ok : status);
            return status == Status.Ok;
        }

        private static bool IsFound(Status status)
        {
            Check(status == Status.NotFound ? Status.Ok : status);
            return status == Status.Ok;
        }

        private static ReadOnlySpan<T> Fill<T>(Lister<T> list, ref T[] buffer)
        {
            Check(list(ref buffer[0], (nuint)buffer.Length, out var count));
            if (count > (nuint)buffer.Length)
            {
                buffer = new T[2 * count];
                return Fill(list, ref buffer);
            }
            return buffer.AsSpan(0, (int)count);
        }
    }
}
