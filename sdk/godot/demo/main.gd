extends Node3D
## Joins the cluster, and keeps a figure for the player and for everything near it.

const Admission := preload("admission.gd")
const Body := preload("body.gd")
const Controls := preload("controls.gd")
const Crowd := preload("crowd.gd")
const Figure := preload("figure.gd")
const Overlay := preload("overlay.gd")
const Scenery := preload("scenery.gd")

var _figures: Dictionary[int, Figure] = {}
var _bodies: Dictionary[int, Body] = {}
var _own_figure := Figure.new(Color.WHITE)

@onready var _client: ThrongClient = $Client
@onready var _admission: Admission = $Admission
@onready var _scenery: Scenery = $Scenery
@onready var _crowd: Crowd = $Crowd
@onready var _controls: Controls = $Controls
@onready var _overlay: Overlay = $Overlay


func _ready() -> void:
	add_child(_own_figure)
	_own_figure.show_name("You")
	_admission.failed.connect(_report)
	_client.disconnected.connect(func(_reason: StringName, text: String) -> void: _report(text))
	_client.attributes_changed.connect(_name_figure)
	_client.message_received.connect(_overlay.show_message)
	_client.turned.connect(_turn)
	_client.level_changed.connect(_show_level.unbind(1))
	_join()


func _process(_delta: float) -> void:
	_overlay.show_link(_client, _figures.size() + _bodies.size() + _crowd.multimesh.instance_count)
	var own := _client.get_own_pose()
	if not own:
		return
	_controls.steer(_client, own)
	_scenery.follow(_client, own.transform.origin)
	_own_figure.show_pose(own)
	_crowd.follow(_client)
	var shown: Dictionary[int, bool] = {}
	for pose: ThrongPose in _client.get_near_poses():
		shown[pose.character] = true
		if pose.is_body:
			_show_body(pose)
		else:
			_show_figure(pose)
	for character: int in _figures.keys() + _bodies.keys():
		if character not in shown:
			_remove(character)


func _join() -> void:
	var ticket := await _admission.fetch_ticket()
	if ticket and _client.join_with_ticket(ticket) != OK:
		_report(_client.error_message)


func _show_level() -> void:
	var level := _client.get_level()
	_scenery.show_level(level)
	_controls.sprint_flag = level.get_ability_flag("sprint")


func _turn(yaw: float) -> void:
	_client.yaw = yaw
	# A camera looks along its -Z.
	_controls.rotation.y = yaw + PI


func _show_body(pose: ThrongPose) -> void:
	if pose.character not in _bodies:
		_bodies[pose.character] = Body.new(pose.body_shape)
		add_child(_bodies[pose.character])
	_bodies[pose.character].show_pose(pose)


func _show_figure(pose: ThrongPose) -> void:
	var character := pose.character
	if character not in _figures:
		_figures[character] = Figure.new(Figure.colour_of(pose))
		add_child(_figures[character])
		_name_figure(character)
	_figures[character].show_pose(pose)


func _name_figure(character: int) -> void:
	if character in _figures:
		_figures[character].show_name(_client.get_attribute(character, "name"))


func _remove(character: int) -> void:
	for nodes: Dictionary in [_figures, _bodies]:
		if character in nodes:
			nodes[character].queue_free()
			nodes.erase(character)


func _report(problem: String) -> void:
	printerr(problem)
	_overlay.problem = problem
