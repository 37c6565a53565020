"""A horse that takes a passenger once round the field. A mount that its player steers is in players.py."""

from api import AUTH, find, is_near, service, spawn_missing, steer, tell
from throng.v1 import game_pb2 as game
from throng.v1.types_pb2 import Character, Sphere, Vector3

HORSE = 1500
STABLE = Vector3(x=-9, z=-24)
ROUND = [Vector3(x=-30, z=-24), Vector3(x=-30, z=-14), Vector3(x=-9, z=-14), STABLE]
# The horse is 1.4 m tall, by its profile in game.toml.
SADDLE = Vector3(y=1.4)
REACH_M = 4


def set_up() -> None:
    spawn_missing(game.Npc(character_id=HORSE, position=STABLE, profile="horse", attributes={"name": "Horse"}))


def ride(player_id: int) -> None:
    """A rider gets off, and anyone else gets on."""
    match find(HORSE, player_id):
        case [_, player] if player.carrier_id == HORSE:
            seat(game.Seating(character_id=player_id))
            steer(game.Steering(character_id=HORSE))
            tell(player_id, "You get off the horse")
        case [horse, player] if is_near(horse, player, REACH_M) and not has_rider(horse):
            seat(game.Seating(character_id=player_id, carrier_id=HORSE, offset=SADDLE))
            steer(game.Steering(character_id=HORSE, waypoints=ROUND))
            tell(player_id, "You get on the horse")
        case _:
            tell(player_id, "There is no free horse here")


def has_rider(horse: Character) -> bool:
    """Throng would put two passengers in one saddle."""
    around = game.QueryRequest(world=horse.world, sphere=Sphere(centre=horse.position, radius_m=REACH_M))
    return any(other.carrier_id == HORSE for other in service.Query(around, metadata=AUTH).characters)


def seat(seating: game.Seating) -> None:
    service.Seat(game.SeatRequest(seatings=[seating], skip_missing=True), metadata=AUTH)
