"""A real client that a test steers, through the C library."""

import ctypes
import math
import os
import time
from contextlib import contextmanager
from ctypes import Structure, byref, c_bool, c_double, c_int32, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p

PATIENCE_S = 20
FRAME_S = 1 / 60
MAX_PROXIES = 32
WALKING, FLYING, CLIMBING = 0, 3, 5
NO_EVENT, JOINED, MESSAGE, ENTERED_WORLD, TURNED = 0, 1, 13, 15, 17


def struct(**fields):
    return type("Struct", (Structure,), {"_fields_": list(fields.items())})


# As in throng.h.
Vec3 = struct(x=c_double, y=c_double, z=c_double)
Bytes = struct(data=c_void_p, length=c_size_t)
Input = struct(direction=Vec3, yaw_rad=c_double, pitch_rad=c_double, flags=c_uint8)
Event = struct(kind=c_int32, status=c_int32, id=c_uint64, level_hash=c_uint64, distance_m=c_double, bytes=Bytes)
Animation = struct(pitch_rad=c_double, animation_time_s=c_double, animation=c_uint32)
Pose = struct(
    character=c_uint64,
    feet=Vec3,
    velocity=Vec3,
    yaw_rad=c_double,
    radius_m=c_double,
    height_m=c_double,
    mode=c_int32,
    is_crouched=c_bool,
    profile=c_uint8,
)

library = ctypes.CDLL(os.environ["THRONG_LIBRARY"])
library.throng_last_error.restype = ctypes.c_char_p
players = []


def call(name, output_type, *arguments):
    """Calls a function whose last argument is its output, and returns that."""
    output = output_type()
    check(getattr(library, f"throng_{name}")(*arguments, byref(output)))
    return output


def check(status):
    assert status == 0, library.throng_last_error()


def text(owned):
    return ctypes.string_at(owned.data, owned.length).decode()


def until(condition):
    """Runs every player's frames until the condition holds."""
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(FRAME_S)
        for player in players:
            player.run_frame()


class Player:
    def __init__(self, level, ticket):
        self.level = call("level_load", c_void_p, level, c_size_t(len(level)))
        self.client = call("client_connect", c_void_p, self.level, ticket, c_size_t(len(ticket)), 0)
        self.input = Input()
        self.events = []
        self.heard = []

    def run_frame(self):
        check(library.throng_client_update(self.client, byref(self.input)))
        while (event := call("client_poll_event", Event, self.client)).kind != NO_EVENT:
            self.events.append(event.kind)
            if event.kind == MESSAGE:
                self.heard.append(text(event.bytes))

    def flag(self, ability):
        return call("level_ability_flag", c_uint8, self.level, ability.encode()).value

    def move(self, x=0, y=0, z=0, ability=None):
        self.input = Input(direction=Vec3(x, y, z), flags=self.flag(ability) if ability else 0)

    def act(self, payload):
        encoded = payload.encode()
        check(library.throng_client_act(self.client, encoded, c_size_t(len(encoded))))

    def abilities(self, *names):
        """Those of these that it may use."""
        granted = call("client_granted_abilities", c_uint8, self.client).value
        return {name for name in names if granted & self.flag(name)}

    def pose(self):
        return call("client_own_pose", Pose, self.client)

    def given_yaw_deg(self):
        return math.degrees(call("client_given_yaw", c_double, self.client).value)

    def sees(self):
        poses = (Pose * MAX_PROXIES)()
        count = call("client_proxies", c_size_t, self.client, poses, c_size_t(MAX_PROXIES)).value
        return {pose.character: pose for pose in poses[:count]}

    def attribute(self, character_id, name):
        return text(call("client_attribute", Bytes, self.client, c_uint64(character_id), name.encode()))

    def carrier(self, character_id):
        return call("client_carrier", c_uint64, self.client, c_uint64(character_id)).value

    def animation(self, character_id):
        return call("client_animation_state", Animation, self.client, c_uint64(character_id)).animation


@contextmanager
def playing(folder, name):
    player = Player((folder / "world.level").read_bytes(), (folder / f"{name}.ticket").read_bytes())
    players.append(player)
    try:
        until(lambda: JOINED in player.events)
        yield player
    finally:
        players.remove(player)
        library.throng_client_free(player.client)
        library.throng_level_free(player.level)
