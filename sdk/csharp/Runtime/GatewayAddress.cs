using System;
using System.Net;
using System.Net.Sockets;
using System.Runtime.InteropServices;

namespace Throng
{
    /// <summary>A gateway's UDP address, as ThrongAddress in throng.h.</summary>
    [StructLayout(LayoutKind.Sequential, Pack = 2)]
    public readonly struct GatewayAddress
    {
        private readonly ulong ipStart, ipEnd;
        private readonly ushort port;
        private readonly byte isIpv6;

        public GatewayAddress(IPEndPoint endPoint)
        {
            Span<ulong> ip = stackalloc ulong[] { 0, 0 };
            endPoint.Address.TryWriteBytes(MemoryMarshal.AsBytes(ip), out _);
            (ipStart, ipEnd) = (ip[0], ip[1]);
            port = (ushort)endPoint.Port;
            isIpv6 = (byte)(endPoint.AddressFamily == AddressFamily.InterNetworkV6 ? 1 : 0);
        }

        public IPEndPoint ToEndPoint()
        {
            Span<ulong> ip = stackalloc ulong[] { ipStart, ipEnd };
            return new IPEndPoint(new IPAddress(MemoryMarshal.AsBytes(ip).Slice(0, isIpv6 != 0 ? 16 : 4)), port);
        }
    }

    /// <summary>A gateway's listeners for browsers. The URL of one that it lacks is empty.</summary>
    public sealed class GatewayWebAccess
    {
        internal GatewayWebAccess(string webTransportUrl, string webSocketUrl, byte[] certificateHashes) =>
            (WebTransportUrl, WebSocketUrl, CertificateHashes) = (webTransportUrl, webSocketUrl, certificateHashes);

        public string WebTransportUrl { get; }
        public string WebSocketUrl { get; }
        /// <summary>32 bytes for each self-signed certificate that WebTransport may present: its SHA-256.</summary>
        public ReadOnlyMemory<byte> CertificateHashes { get; }
    }
}
