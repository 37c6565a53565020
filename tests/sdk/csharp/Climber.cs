using Throng;

/// <summary>Climbs the level's ladder, looking up, until another climber is a second into an animation.</summary>
internal static class Climber
{
    internal static void Run(string levelFile, string ticketFile)
    {
        using var level = new ThrongLevel(File.ReadAllBytes(levelFile));
        var ladders = level.Ladders();
        Console.WriteLine($"{ladders.Length} ladder, {ladders[0].Bounds.Max.Y:F0} m high");
        using var client = new ThrongClient(level, File.ReadAllBytes(ticketFile));
        var (sin, cos) = Math.SinCos(ladders[0].YawRad);
        var input = new MoveInput { Direction = new Vec3(sin, 0, cos), PitchRad = 0.5 };
        var own = default(CharacterPose);
        while ((own.Feet.Y < 2 || !HasSeenAnAnimation(client)) && client.Update(input))
        {
            while (client.PollEvent(out var next))
            {
                if (next.Kind == EventKind.Turned)
                {
                    Console.WriteLine($"turned to {client.GivenYawRad():F2}");
                }
            }
            client.TryGetOwnPose(out own);
            Thread.Sleep(16);
        }
        var climbing = own.Mode == MoveMode.Climbing ? 1 : 0;
        Console.WriteLine($"climbing {climbing}, granted {client.GrantedAbilities():D}, corrections {client.Stats().Corrections}");
    }

    private static bool HasSeenAnAnimation(ThrongClient client)
    {
        foreach (var other in client.Proxies())
        {
            if (client.TryGetAnimationState(other.Character, out var state) && state.AnimationTimeS > 1)
            {
                Console.WriteLine($"sees animation {state.Animation}, pitch {state.PitchRad:F1}");
                return true;
            }
        }
        return false;
    }
}
