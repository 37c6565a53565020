// Checks what the example does not show. It is given the built-in level and a ticket, and prints for test_csharp.py.
using System.Reflection;
using System.Runtime.InteropServices;
using Throng;

if (args[0] == "climb")
{
    Climber.Run(args[1], args[2]);
    return;
}
if (args[0] == "socketless")
{
    OwnSocket.Run(args[1]);
    return;
}
if (args[0] == "crowd")
{
    Crowd.Run(args[1]);
    return;
}
if (args[0] == "ride")
{
    Rider.Run(args[1], args[2]);
    return;
}

var nativeEvent = typeof(Vec3).Assembly.GetType("Throng.Native+Event")!;
Type[] structs = [typeof(MoveInput), typeof(CharacterPose), nativeEvent, typeof(LinkStats), typeof(WorldObject), typeof(PlatformPose), typeof(Box), typeof(BodyPose), typeof(Instance)];
Console.WriteLine($"sizes {string.Join(' ', structs.Select(Marshal.SizeOf))}");
foreach (var value in new[] { typeof(Status), typeof(EventKind), typeof(MoveMode), typeof(BodyShape) }.SelectMany(type => Enum.GetValues(type).Cast<Enum>()))
{
    Console.WriteLine($"enum {value.GetType().Name.Replace("Move", "")}{value} {value:D}");
}
foreach (var import in nativeEvent.DeclaringType!.GetMethods(BindingFlags.NonPublic | BindingFlags.Static).Where(method => method.Name.StartsWith("throng_")))
{
    Console.WriteLine($"imports {import.Name} {import.GetParameters().Length}");
}
Console.WriteLine($"axes {new Vec3(1, 2, 3).ToUnity()} {Axes.FromUnity(new(1, 2, 3))} {Axes.YawToUnity(Math.PI / 2)} {Axes.YawFromUnity(180):F3}");
var half = Math.Sqrt(0.5);
Console.WriteLine($"turns {TurnsXTo(new Quat(0, half, 0, half), new Vec3(0, 0, -1))} {TurnsXTo(new Quat(0, 0, half, half), new Vec3(0, 1, 0))}");

var level = new ThrongLevel(File.ReadAllBytes(args[0]));
Console.WriteLine($"level {level.PlatformTriangles(0).Length} {level.Water().Length} {level.AbilityFlag("Sprint"):D} {level.AbilityFlag("fly")} {level.Bounds.Max.X is >= 256 and < 261}");
Console.WriteLine($"far away {level.Triangles(new Box(new Vec3(0, 900, 0), new Vec3(9, 999, 9))).Length}");
var client = new ThrongClient(level, File.ReadAllBytes(args[1]));
Refuses(() => _ = new ThrongLevel([]));
Refuses(() => _ = new ThrongClient(level, new byte[2048]));
Refuses(() => client.Update(new MoveInput { YawRad = double.NaN }));
Refuses(() => level.AbilityFlag(null!));
client.AddLevel(level);
level.Dispose();
Refuses(() => level.Water());

while (client.Proxies().Length == 0 && client.Update(default))
{
    Thread.Sleep(16);
}
var (garbage, events, platforms) = (0L, 0, 0);
for (var frame = 0; frame < 120; frame++, Thread.Sleep(16))
{
    var before = GC.GetAllocatedBytesForCurrentThread();
    client.Update(new MoveInput { Direction = new Vec3(-1, 0, 0), Flags = frame % 20 == 0 ? MoveFlags.Jump : 0 });
    while (client.PollEvent(out _))
    {
        events += frame > 0 ? 1 : 0;
    }
    client.TryGetOwnPose(out var own);
    _ = client.TryGetBody(own.Character, out _) | client.TryGetCarrier(own.Character, out _) | client.TryGetDeck(1, out _);
    platforms = client.Platforms().Length;
    _ = client.Proxies().Length + client.Objects().Length + client.Stats().Loss;
    client.TryGetLevelProgress(out _);
    if (frame % 10 == 0)
    {
        client.TryAct("bang"u8);
    }
    // The first frame binds the imports.
    garbage += frame > 0 ? GC.GetAllocatedBytesForCurrentThread() - before : 0;
}
Console.WriteLine($"{garbage} bytes of garbage, {platforms} platforms, {events} events, same level {client.LevelHash() == level.Hash}");
client.Disconnect();
Console.WriteLine($"goes on {client.Update(default) || client.TryAct([]) || client.Proxies().Length > 0}");
client.Dispose();
Refuses(() => client.Stats());

static bool TurnsXTo(Quat turn, Vec3 expected)
{
    var turned = System.Numerics.Vector3.Transform(new Vec3(1, 0, 0).ToUnity(), turn.ToUnity());
    return (turned - expected.ToUnity()).Length() < 1e-6;
}

static void Refuses(Action call)
{
    try
    {
        call();
    }
    catch (Exception error)
    {
        Console.WriteLine($"refuses {(error as ThrongException)?.Status.ToString() ?? error.GetType().Name}");
    }
}
