#nullable enable
using System;
using System.Runtime.InteropServices;
using static Throng.Native;

namespace Throng
{
    // For a game that brings its own transport and clock. Times are microseconds on any one clock.
    public sealed partial class ThrongClient
    {
        /// <summary>No datagram is longer.</summary>
        public const int MaxDatagramBytes = 1200;

        private readonly byte[] datagramBytes = new byte[MaxDatagramBytes];

        /// <summary>
        /// A client with no socket and no clock. Each frame, call <see cref="Receive"/>, <see cref="UpdateAt"/> and
        /// <see cref="PollDatagram"/>. Without a <paramref name="cacheFolder"/>, it reads and writes no file.
        /// </summary>
        public static ThrongClient Socketless(
            ReadOnlySpan<byte> ticket, ulong nowUs, Smoothing smoothing = Smoothing.Exponential, string? cacheFolder = null)
        {
            ref var first = ref MemoryMarshal.GetReference(ticket);
            Check(throng_client_join_socketless(ref first, (nuint)ticket.Length, smoothing, cacheFolder, nowUs, out var client));
            return new ThrongClient(client);
        }

        /// <summary>Takes a datagram that has arrived. One that is forged, repeated or from a stranger is ignored.</summary>
        public void Receive(ulong nowUs, in GatewayAddress from, ReadOnlySpan<byte> datagram) =>
            Check(throng_client_receive(handle, nowUs, from, ref MemoryMarshal.GetReference(datagram), (nuint)datagram.Length));

        /// <summary>In place of <see cref="Update"/>. It is false once the session has ended.</summary>
        public bool UpdateAt(ulong nowUs, in MoveInput input) => IsRunning(throng_client_update_at(handle, nowUs, input));

        /// <summary>After each update, and after <see cref="Disconnect"/>, send these until it is false.</summary>
        public bool PollDatagram(out GatewayAddress to, out ReadOnlySpan<byte> datagram)
        {
            Check(throng_client_poll_datagram(handle, out var raw));
            var length = (int)raw.Bytes.Length;
            Marshal.Copy(raw.Bytes.Data, datagramBytes, 0, length);
            GC.KeepAlive(handle);
            to = raw.To;
            datagram = datagramBytes.AsSpan(0, length);
            return length > 0;
        }

        /// <summary>How to reach a gateway without UDP. It is null if that has no listener for browsers.</summary>
        public GatewayWebAccess? WebAccessOf(in GatewayAddress gateway)
        {
            if (!IsFound(throng_client_web_access(handle, gateway, out var raw)))
            {
                return null;
            }
            var hashes = new byte[raw.CertificateHashes.Length];
            Marshal.Copy(raw.CertificateHashes.Data, hashes, 0, hashes.Length);
            var access = new GatewayWebAccess(
                Marshal.PtrToStringUTF8(raw.WebTransportUrl.Data)!, Marshal.PtrToStringUTF8(raw.WebSocketUrl.Data)!, hashes);
            GC.KeepAlive(handle);
            return access;
        }
    }
}
