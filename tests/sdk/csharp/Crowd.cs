using Throng;

/// <summary>Waits until it sees 400, describes character 7, and then asks for fewer.</summary>
internal static class Crowd
{
    internal static void Run(string ticketFile)
    {
        using var client = new ThrongClient(File.ReadAllBytes(ticketFile));
        WaitUntilItSees(client, 400);
        var it = client.Instances(new Vec3(50, 0, 0)).ToArray().Single(other => other.Character == 7);
        Console.WriteLine($"x {it.Position.X:F1} height {it.Scale.Y:F2} turn {it.Rotation.Y:F2} team {it.Team} animation {it.Animation} far {(it.IsFar ? 1 : 0)}");
        client.SetMaxVisible(300);
        WaitUntilItSees(client, 300);
        Console.WriteLine($"{client.Proxies().Length} in sight");
    }

    private static void WaitUntilItSees(ThrongClient client, int count)
    {
        while (client.Update(default) && client.Instances().Length != count)
        {
            Thread.Sleep(16);
        }
    }
}
