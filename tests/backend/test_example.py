"""The Python backend, with real clients."""

import base64
import json
import math
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from dev_cluster import ROOT, dev_cluster, running
from player import CLIMBING, ENTERED_WORLD, FLYING, TURNED, WALKING, playing, until

EXAMPLE = ROOT / "examples/backend"
TOKEN = "t" * 32
ANN, BOB, HEALER, DRAGON, BAT = 1, 2, 1100, 1200, 1201
WOLVES = (1000, 1001, 1002)
GUARD, BALL, HORSE = 1300, 1400, 1500
CRATES = (1401, 1402, 1403)
HARBOUR = (GUARD, BALL, *CRATES, HORSE)
SHIP = 7
ABILITIES = ("sprint", "charge", "stride")
ROOF_M = 6
WALK_M_S = 6
ROCK_M = 2
DEN = (9, 12)
PORCH = (8, 0.1, -6)


@pytest.fixture
def dev():
    flags = ("--level", EXAMPLE / "world.toml", "--config", EXAMPLE / "game.toml")
    with dev_cluster(*flags, THRONG_API_TOKEN=TOKEN) as dev:
        yield dev


def backend(dev, folder):
    command = (sys.executable, EXAMPLE / "backend.py", "Ann", "Bob")
    return running(*command, cwd=folder, THRONG_API=dev.api, THRONG_API_TOKEN=TOKEN)


def call(dev, method, **request):
    arguments = ["-plaintext", "-H", f"authorization: Bearer {TOKEN}", "-d", json.dumps(request), dev.api]
    command = ["grpcurl", *arguments, f"throng.v1.GameService/{method}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        until(lambda: process.poll() is not None)  # The clients play on meanwhile.
        assert process.returncode == 0
        return json.load(process.stdout)


def teleport(dev, character_id, x, y, z):
    call(dev, "Teleport", destinations=[{"character_id": character_id, "position": {"x": x, "y": y, "z": z}}])


def place(dev, player, x, y, z):
    """Saves the player a walk."""
    teleport(dev, player.pose().character, x, y, z)


def objects(dev):
    return {listed["object"]["objectId"]: listed for listed in call(dev, "ListObjects")["objects"]}


def is_door_open(dev):
    return objects(dev)[1]["object"]["door"].get("isOpen", False)


@contextmanager
def peaceful_game(dev, folder):
    """Without the wolves, whose bites would throw players off their course."""
    with backend(dev, folder) as says:
        says("The tickets are ready")
        call(dev, "Remove", character_ids=WOLVES)
        with playing(folder, "Ann") as ann, playing(folder, "Bob") as bob:
            until(lambda: ann.pose().mode == WALKING and BOB in ann.sees() and ANN in bob.sees())
            yield ann, bob


@contextmanager
def hunted_player(dev, folder, **position):
    """Starts at that position instead of in the camp, where the wolves would see her at once."""
    with backend(dev, folder) as says:
        says("The tickets are ready")
        ticket = call(dev, "IssueTicket", character_id=ANN, position=position, attributes={"health": "100"})["ticket"]
        (folder / "Ann.ticket").write_bytes(base64.b64decode(ticket))
        with playing(folder, "Ann") as ann:
            until(lambda: len(wolves(ann)) == len(WOLVES))
            yield ann


def wolves(player):
    return [pose.feet for character, pose in player.sees().items() if character in WOLVES]


def farthest_from_den_m(player):
    return max(math.dist((feet.x, feet.z), DEN) for feet in wolves(player))


def is_near(value, expected, within=0.1):
    return abs(value - expected) <= within


def test_players_are_named_bitten_let_through_and_shot(dev, tmp_path):
    play = os.environ["THRONG_PLAY"]
    with backend(dev, tmp_path) as game:
        game("The tickets are ready")
        # The client shoots at the first that it sees, which must be a wolf.
        call(dev, "Remove", character_ids=[HEALER, *HARBOUR])
        with running(play, "Ann.ticket", "120", cwd=tmp_path) as ann:
            ann("^hears Welcome, Ann$")
            ann('^sees 1000: .*"Wolf"')
            ann(r"^hears A wolf bites you$(.|\n)*^Landed")
            ann("^hears You hit the wolf$")
            ann("^AttributesChanged { character: 100[012] }")
            # Once as it joins, then opening and closing.
            teleport(dev, ANN, *PORCH)
            ann(r"(^ObjectChanged { object: 1 }(.|\n)*?){2}")
            teleport(dev, ANN, 0, 0.1, 0)
            ann(r"(^ObjectChanged { object: 1 }(.|\n)*?){3}")
            with running(play, "Bob.ticket", "120", cwd=tmp_path) as bob:
                ann('^sees 2: .*"Bob"')
                bob('^sees 1: .*"Ann"')
                bob('^sees 1000: .*"health"')


def test_wolves_wander_until_they_see_a_player_and_stop_at_the_camp(dev, tmp_path):
    with hunted_player(dev, tmp_path, x=-40) as ann:
        until(lambda: farthest_from_den_m(ann) > 1)
        assert farthest_from_den_m(ann) < 3.5 and "A wolf has seen you" not in ann.heard

        # The camp ends at z = 3.
        place(dev, ann, 4, 0.1, 0.5)
        until(lambda: "A wolf has seen you" in ann.heard)
        until(lambda: "A wolf cannot get at you, and waits" in ann.heard)
        assert is_near(min(feet.z for feet in wolves(ann)), 3.5, within=0.6)
        assert "A wolf bites you" not in ann.heard


def test_wolves_jump_onto_the_rock_and_go_home_healed_at_the_end_of_their_leash(dev, tmp_path):
    with hunted_player(dev, tmp_path, x=18, y=ROCK_M + 0.1, z=12) as ann:
        until(lambda: any(is_near(feet.y, ROCK_M) and feet.x > 15 for feet in wolves(ann)))
        until(lambda: "A wolf bites you" in ann.heard)

        call(dev, "Update", changes=[{"character_id": wolf, "attributes": {"health": "1"}} for wolf in WOLVES])
        place(dev, ann, 60, 0.1, 12)
        until(lambda: all(ann.attribute(wolf, "health") == "1" for wolf in WOLVES))
        until(lambda: "A wolf gives up" in ann.heard)
        assert is_near(farthest_from_den_m(ann), 20, within=3)
        until(lambda: any(ann.attribute(wolf, "health") == "100" for wolf in WOLVES))
        until(lambda: farthest_from_den_m(ann) < 3.5)


def test_the_healer_needs_her_door_open_goes_round_her_garden_and_refuses_a_long_walk(dev, tmp_path):
    def healer():
        return ann.sees()[HEALER].feet

    def has_healed():
        assert not (12 < healer().x < 16 and -10 < healer().z < -2), "she is in the garden"
        return "The healer heals you" in ann.heard

    with peaceful_game(dev, tmp_path) as (ann, bob):
        call(dev, "Update", changes=[{"character_id": ANN, "attributes": {"health": "1"}}])
        place(dev, ann, 18, 0.1, -5)
        ann.act("healer")
        until(lambda: "The healer is shut in. Open her door, and call again" in ann.heard)
        assert healer().z < -8

        place(dev, bob, *PORCH)
        until(lambda: is_door_open(dev))
        ann.act("healer")
        until(has_healed)
        assert any(re.fullmatch(r"The healer has 1\d m to walk", text) for text in ann.heard)
        assert math.dist((healer().x, healer().z), (18, -5)) < 2.5
        until(lambda: bob.attribute(ANN, "health") == "100")

        place(dev, ann, 80, 0.1, -5)
        ann.act("healer")
        until(lambda: "You are too far for the healer" in ann.heard)


def test_a_scout_climbs_to_the_boots_flies_and_loses_both_in_a_fall(dev, tmp_path):
    with peaceful_game(dev, tmp_path) as (ann, bob):
        assert ann.abilities(*ABILITIES) == {"sprint"}
        assert bob.abilities(*ABILITIES) == {"charge"}

        for nonsense in ("[1]", "[" * 1000, f"[[{10**400}, 0, 0], [0, 0, 0]]", "dance"):
            bob.act(nonsense)
        until(lambda: "You cannot do that" in bob.heard)

        # Two shots in one frame take 10 each.
        for _ in range(2):
            bob.act("[[4, 1, 0], [0, 1, 0]]")
        until(lambda: bob.heard.count("You hit Ann") == 2)
        until(lambda: bob.attribute(ANN, "health") == "80")

        place(dev, ann, -14, 0.1, 0)
        until(lambda: is_near(ann.pose().feet.x, -14))
        ann.move(x=-1)
        until(lambda: ann.pose().mode == CLIMBING)
        until(lambda: ann.pose().feet.x < -17.5)
        ann.move()
        assert is_near(ann.pose().feet.y, ROOF_M)
        until(lambda: ann.abilities(*ABILITIES) == {"sprint", "stride"})
        until(lambda: "feet" in json.loads(bob.attribute(ANN, "equipment")))

        place(dev, ann, 0, 0.1, 20)
        until(lambda: is_near(ann.pose().feet.z, 20))
        ann.move(z=1, ability="stride")
        bob.move(z=1, ability="stride")
        until(lambda: is_near(ann.pose().velocity.z, 2 * WALK_M_S))
        assert is_near(bob.pose().velocity.z, WALK_M_S)
        bob.move()

        ann.act("mount")
        ann.move(y=1)
        until(lambda: ann.pose().mode == FLYING and ann.pose().velocity.y > 14)
        until(lambda: bob.attribute(ANN, "mount") == "gryphon")

        place(dev, ann, 205, -8, 0)
        ann.move(y=-1)
        until(lambda: "You wake in the yard, barefoot" in ann.heard)
        ann.move()
        until(lambda: ann.abilities(*ABILITIES) == {"sprint"} and ann.pose().mode == WALKING)
        until(lambda: bob.attribute(ANN, "health") == "100" and bob.attribute(ANN, "mount") == "")
        assert "feet" not in json.loads(bob.attribute(ANN, "equipment"))


def test_a_party_sees_farther_and_a_game_master_is_unseen(dev, tmp_path):
    with peaceful_game(dev, tmp_path) as (ann, bob), playing(tmp_path, "game-master") as master:
        # Through the tower, whose walls are at -16 and -24.
        place(dev, master, -15, 3, 2)
        until(lambda: is_near(master.pose().feet.x, -15))
        master.move(x=-1)
        until(lambda: master.pose().feet.x < -18)
        master.move()
        assert set(master.sees()) == {ANN, BOB, HEALER, *HARBOUR}
        assert set(ann.sees()) == {BOB, HEALER, *HARBOUR}

        place(dev, bob, 190, 0.1, 0)
        until(lambda: BOB not in ann.sees())
        bob.act("join Ann")
        until(lambda: BOB in ann.sees() and ANN in bob.sees())
        assert is_near(ann.sees()[BOB].feet.x, 190)
        bob.act("leave")
        until(lambda: BOB not in ann.sees())


def test_the_portal_leads_to_a_bat_and_to_a_dragon_that_is_seen_from_afar(dev, tmp_path):
    with peaceful_game(dev, tmp_path) as (ann, _):
        place(dev, ann, -23.5, ROOF_M + 0.1, 0)
        until(lambda: ENTERED_WORLD in ann.events and TURNED in ann.events)
        assert is_near(ann.given_yaw_deg(), 90)
        until(lambda: set(ann.sees()) == {DRAGON, BAT})

        def dragon_faces(yaw_deg):
            return is_near(math.degrees(ann.sees()[DRAGON].yaw_rad) % 360, yaw_deg, within=2)

        assert is_near(ann.sees()[DRAGON].feet.x, 150) and dragon_faces(270)
        # The bat flies between heights of 3 and 9 m.
        until(lambda: ann.sees()[BAT].feet.y > 8)
        until(lambda: ann.sees()[BAT].feet.y < 4)

        place(dev, ann, 160, 0.1, 10)
        until(lambda: dragon_faces(45) and ann.animation(DRAGON) == 1)
        place(dev, ann, 160, 0.1, 50)
        until(lambda: dragon_faces(270) and ann.animation(DRAGON) == 0)


def test_the_guard_blocks_the_gate_until_he_is_asked(dev, tmp_path):
    with peaceful_game(dev, tmp_path) as (ann, bob):
        bob.act("guard")
        until(lambda: "The guard cannot hear you" in bob.heard)

        place(dev, ann, 0, 0.1, -27)
        until(lambda: is_near(ann.pose().feet.z, -27))
        ann.move(z=-1)
        # He stands at -29.75, and each has a radius of 0.34 m.
        until(lambda: ann.pose().feet.z < -28 and is_near(ann.pose().velocity.z, 0))
        assert is_near(ann.pose().feet.z, -29.75 + 2 * 0.34)

        ann.move(z=1)
        until(lambda: ann.pose().feet.z > -28)
        ann.move()
        ann.act("guard")
        until(lambda: ann.sees()[GUARD].feet.x < -1.5)
        ann.move(z=-1)
        until(lambda: ann.pose().feet.z < -31)
        ann.move()
        ann.act("guard")
        until(lambda: is_near(ann.sees()[GUARD].feet.z, -29.75, within=0.2))


def test_a_crate_is_pushed_and_the_ball_comes_back_from_the_sea(dev, tmp_path):
    with peaceful_game(dev, tmp_path) as (ann, _):
        place(dev, ann, -3, 0.1, -18)
        until(lambda: is_near(ann.pose().feet.z, -18))
        ann.move(z=-0.5)
        until(lambda: ann.sees()[CRATES[0]].feet.z < -21)
        ann.move()

        teleport(dev, BALL, 20, 3, -40)
        until(lambda: is_near(ann.sees()[BALL].feet.x, 20))
        until(lambda: is_near(ann.sees()[BALL].feet.x, 3))


def test_the_horse_carries_one_rider(dev, tmp_path):
    with peaceful_game(dev, tmp_path) as (ann, bob):
        place(dev, ann, -9, 0.1, -22)
        place(dev, bob, -11, 0.1, -22)
        until(lambda: is_near(ann.pose().feet.z, -22) and is_near(bob.pose().feet.z, -22))
        ann.act("ride")
        until(lambda: "You get on the horse" in ann.heard)
        bob.act("ride")
        until(lambda: "There is no free horse here" in bob.heard)
        until(lambda: ann.carrier(ANN) == bob.carrier(ANN) == HORSE and ann.pose().feet.x < -15)
        assert is_near(ann.pose().feet.y, 1.4)

        ann.act("ride")
        until(lambda: ann.carrier(ANN) == 0 and ann.pose().mode == WALKING and is_near(ann.pose().feet.y, 0))


def test_a_guest_steers_the_ship_from_its_deck(dev, tmp_path):
    with peaceful_game(dev, tmp_path) as (ann, _):
        ann.act("helm ahead")
        until(lambda: "You are not aboard" in ann.heard)

        ticket = call(dev, "IssueTicket", character_id=4000, position={"y": 0.1, "z": -42})["ticket"]
        (tmp_path / "guest.ticket").write_bytes(base64.b64decode(ticket))
        with playing(tmp_path, "guest") as guest:
            guest.move(x=0.5)
            until(lambda: guest.pose().feet.x > 4.5)
            guest.move()
            guest.act("helm ahead")
            until(lambda: guest.pose().feet.z < -46)
            # It faces -Z, so starboard is +X.
            guest.act("helm starboard")
            until(lambda: guest.pose().feet.x > 7)
            assert guest.pose().mode == WALKING and is_near(guest.pose().feet.y, 0)
            assert objects(dev)[SHIP]["helm"] == {"speedMS": 4, "turnDegS": -20}

            ann.act("ship")
            until(lambda: objects(dev)[SHIP]["position"] == pytest.approx({"x": 5.05, "z": -42}))


def test_a_restarted_backend_finds_the_lift_upstairs_and_the_door_open(dev, tmp_path):
    with ExitStack() as clients:
        with backend(dev, tmp_path) as first:
            first("World 1: found 0 objects, and made 2")
            first("The tickets are ready")
            call(dev, "Remove", character_ids=WOLVES)
            ann, bob = (clients.enter_context(playing(tmp_path, name)) for name in ("Ann", "Bob"))
            place(dev, ann, -20, 0.4, 5.5)
            place(dev, bob, *PORCH)
            until(lambda: is_door_open(dev))
            ann.act("lift up")
            until(lambda: is_near(ann.pose().feet.y, ROOF_M))
        with backend(dev, tmp_path) as second:
            second("World 0: found 7 objects, and made 0")
            second("World 1: found 2 objects, and made 0")
            second("The tickets are ready")
            # The lift is 0.3 m thick.
            assert objects(dev)[3]["position"]["y"] == pytest.approx(ROOF_M - 0.15)
            assert is_door_open(dev)
            place(dev, bob, 0, 0.1, 0)
            until(lambda: not is_door_open(dev))
