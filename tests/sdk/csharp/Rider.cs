using Throng;

/// <summary>Waits until it is a passenger, and then describes the bodies, the passengers and the decks in sight.</summary>
internal static class Rider
{
    internal static void Run(string levelFile, string ticketFile)
    {
        using var level = new ThrongLevel(File.ReadAllBytes(levelFile));
        using var client = new ThrongClient(level, File.ReadAllBytes(ticketFile));
        var own = default(CharacterPose);
        while (!IsReady(client, own) && client.Update(default))
        {
            while (client.PollEvent(out var next))
            {
                if (next.Kind == EventKind.Joined)
                {
                    Console.WriteLine("joined");
                }
            }
            client.TryGetOwnPose(out own);
            Thread.Sleep(16);
        }
        Describe(client, own);
        foreach (var other in client.Proxies())
        {
            Describe(client, other);
        }
        foreach (var item in client.Objects())
        {
            Describe(client, level, item.Id);
        }
        Console.WriteLine("done");
    }

    private static bool IsReady(ThrongClient client, CharacterPose own) =>
        client.TryGetCarrier(own.Character, out _) && own.Feet.Y >= 2.99 && client.Proxies().Length == 4 && client.Objects().Length == 2;

    private static void Describe(ThrongClient client, CharacterPose pose)
    {
        if (client.TryGetBody(pose.Character, out var body))
        {
            var shape = body.Shape == BodyShape.Box ? "box" : "sphere";
            var turn = body.Orientation;
            Console.WriteLine($"{shape} {pose.Character}: centre {body.Centre} size {body.Size} orientation {turn.X:F3} {turn.Y:F3} {turn.Z:F3} {turn.W:F3}");
            return;
        }
        client.TryGetCarrier(pose.Character, out var carrier);
        Console.WriteLine($"character {pose.Character}: carrier {carrier} feet {pose.Feet}");
    }

    private static void Describe(ThrongClient client, ThrongLevel level, uint id)
    {
        if (!client.TryGetDeck(id, out var deck))
        {
            Console.WriteLine($"object {id}:");
            return;
        }
        var names = level.DeckNames();
        var corners = level.DeckTriangles(deck);
        var sum = new Vec3(corners.Sum(it => it.X), corners.Sum(it => it.Y), corners.Sum(it => it.Z));
        Console.WriteLine($"{names[deck]} {id}: deck {deck} of {names.Length} corners {corners.Length} sum {sum}");
    }
}
