using System.Globalization;
using Throng;

try
{
    return args switch
    {
        ["play", var ticket] => Play(ticket),
        ["replay", var level, var recording] => Replay(level, recording),
        _ => Fail("usage: play TICKET_FILE | replay LEVEL_FILE RECORDING"),
    };
}
catch (ThrongException error)
{
    return Fail($"error {(int)error.Status}: {error.Message}");
}

static int Fail(string message)
{
    Console.Error.WriteLine(message);
    return 1;
}

// Joins, runs along -X for 300 frames with one jump, and prints what it sees.
static int Play(string ticketFile)
{
    using var client = new ThrongClient(File.ReadAllBytes(ticketFile));
    CharacterPose own = default;
    for (var frame = 0; frame < 300; Thread.Sleep(16))
    {
        var flags = frame == 30 ? MoveFlags.Jump : MoveFlags.None;
        client.Update(new MoveInput { Direction = new Vec3(-1, 0, 0), YawRad = -Math.PI / 2, Flags = flags });
        while (client.PollEvent(out var next))
        {
            if (next.Kind == EventKind.Disconnected)
            {
                return Fail($"error {(int)next.Status}: {next.ReadText()}");
            }
            if (next.Kind == EventKind.LevelChanged)
            {
                using var level = client.GetLevel()!;
                Console.WriteLine($"level is {level.Bounds.Max.X - level.Bounds.Min.X:F0} m wide");
            }
            if (next.Kind is EventKind.Joined or EventKind.Jumped or EventKind.HandedOff)
            {
                Console.WriteLine(next.Kind);
            }
        }
        if (client.TryGetLevelProgress(out var progress))
        {
            Console.WriteLine($"has {progress.ReceivedBytes} of {progress.TotalBytes} bytes");
        }
        frame += client.TryGetOwnPose(out own) ? 1 : 0;
    }
    Console.WriteLine($"is at x = {own.Feet.X:F2}");
    var others = client.Proxies();
    foreach (var other in others[..Math.Min(others.Length, 3)])
    {
        Console.WriteLine($"sees {client.Attribute(other.Character, "name")} at x = {other.Feet.X:F2}");
    }
    var stats = client.Stats();
    Console.WriteLine($"{others.Length} in sight, {stats.Handoffs} handoffs, {stats.Corrections} corrections");
    return 0;
}

// Each line of the recording is a frame: microseconds, the direction's x, y and z, yaw, pitch and flags.
static int Replay(string levelFile, string recordingFile)
{
    using var level = new ThrongLevel(File.ReadAllBytes(levelFile));
    using var simulation = new ThrongSimulation(level);
    foreach (var line in File.ReadLines(recordingFile))
    {
        var frame = Array.ConvertAll(line.Split(' '), word => double.Parse(word, CultureInfo.InvariantCulture));
        var direction = new Vec3(frame[1], frame[2], frame[3]);
        var input = new MoveInput { Direction = direction, YawRad = frame[4], PitchRad = frame[5], Flags = (MoveFlags)frame[6] };
        simulation.Step(input, (uint)frame[0]);
    }
    Console.WriteLine($"{simulation.Hash():x16} at {simulation.Pose().Feet}");
    return 0;
}
