// Plays as sdk/c/examples/socketless.c does, through a socket and a clock of its own.
using System.Diagnostics;
using System.Net;
using System.Net.Sockets;
using Throng;

internal static class OwnSocket
{
    internal static void Run(string ticketFile)
    {
        var clock = Stopwatch.StartNew();
        ulong NowUs() => (ulong)clock.Elapsed.TotalMicroseconds;
        using var udp = new UdpClient(0);
        using var client = ThrongClient.Socketless(File.ReadAllBytes(ticketFile), NowUs());
        var sender = new IPEndPoint(IPAddress.Any, 0);
        for (var frame = 0; frame < 200; Thread.Sleep(16))
        {
            while (udp.Available > 0)
            {
                var bytes = udp.Receive(ref sender);
                client.Receive(NowUs(), new GatewayAddress(sender), bytes);
            }
            Trace.Assert(client.UpdateAt(NowUs(), new MoveInput { Direction = new Vec3(-1, 0, 0) }));
            while (client.PollDatagram(out var to, out var datagram))
            {
                udp.Send(datagram, to.ToEndPoint());
            }
            frame += client.TryGetOwnPose(out _) ? 1 : 0;
        }
        var access = client.WebAccessOf(new GatewayAddress(sender))!;
        Trace.Assert(access.WebSocketUrl.StartsWith("ws://127.0.0.1:") && access.CertificateHashes.Length == 32);
        client.TryGetConfirmedFeet(out var feet);
        Console.WriteLine(FormattableString.Invariant($"the server has it at x = {feet.X:F2}, after {client.Stats().Corrections} corrections"));
    }
}
