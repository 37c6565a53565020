// Runs in a page, for test_package.py. The first and third tickets are for one character.

export default async (tickets) => {
  const { Level, Session } = await import("/node_modules/throng-client/src/index.js");
  const until = async (find) => {
    while (!find()) await new Promise((resolve) => setTimeout(resolve, 20));
    return find();
  };
  const code = async (call) => {
    try {
      await call();
    } catch (error) {
      return error.code;
    }
  };
  const OTHER = 2n ** 64n - 1n;

  const session = await Session.join(tickets[0]);
  const misuses = [
    await code(() => Session.join("not base64!")),
    await code(() => Session.join(tickets[0], { transports: ["udp"] })),
    await code(() => session.update({ yawRad: Number.NaN })),
    await code(() => session.act("too soon")),
    await code(() => session.act({ shot: 1 })),
    await code(() => session.addLevel(Promise.resolve())),
  ];
  const other = await Session.join(tickets[1], { smoothing: "buffered" });
  await until(() => session.ownPose() && session.attribute(OTHER, "name"));
  session.act("bang");
  misuses.push(await code(() => session.act(new Uint8Array(1001))), await code(() => Level.load(new Uint8Array(9))));

  const level = session.level();
  const found = {
    turned: session
      .events()
      .find((event) => event.type === "turned")
      .yawRad.toFixed(3),
    other: [
      session.attribute(OTHER, "name"),
      session.attribute(OTHER, "title"),
      session.body(OTHER),
      session.carrier(OTHER),
      session.animationState(OTHER).animation,
    ],
    level: [
      session.platforms().length,
      level.platformTriangles(0).length,
      level.water().length,
      level.ladders().length,
      level.deckNames().length,
      level.bounds.max.x >= 128,
    ],
    misuses,
  };

  const again = await Session.join(tickets[2]);
  const replaced = await until(() => session.disconnectReason);
  again.free();
  other.disconnect();
  return { ...found, ends: [replaced.code, other.disconnectReason.code, await code(() => again.stats())] };
};
