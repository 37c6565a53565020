extends Camera3D
## Orbits the player, and turns keys into the client's input.

const KEYS: Dictionary[StringName, Key] = {
	&"forward": KEY_W,
	&"back": KEY_S,
	&"left": KEY_A,
	&"right": KEY_D,
	&"jump": KEY_SPACE,
	&"crouch": KEY_C,
	&"sprint": KEY_SHIFT,
}
const RAD_PER_PIXEL := 0.005
## With the camera at this pitch, the character looks straight ahead.
const LEVEL_PITCH_RAD := -0.35

var sprint_flag := 0
var distance_m := 9.0


func _ready() -> void:
	rotation = Vector3(LEVEL_PITCH_RAD, -0.75 * PI, 0)
	for action: StringName in KEYS:
		var press := InputEventKey.new()
		press.physical_keycode = KEYS[action]
		InputMap.add_action(action)
		InputMap.action_add_event(action, press)


func _unhandled_input(event: InputEvent) -> void:
	var motion := event as InputEventMouseMotion
	var button := event as InputEventMouseButton
	if motion and motion.button_mask:
		rotation.y -= motion.relative.x * RAD_PER_PIXEL
		rotation.x = clampf(rotation.x - motion.relative.y * RAD_PER_PIXEL, -1.4, 0.0)
	elif button and button.button_index == MOUSE_BUTTON_WHEEL_UP:
		distance_m = maxf(distance_m / 1.05, 3.0)
	elif button and button.button_index == MOUSE_BUTTON_WHEEL_DOWN:
		distance_m = minf(distance_m * 1.05, 80.0)


func steer(client: ThrongClient, own: ThrongPose) -> void:
	var stick := Input.get_vector(&"left", &"right", &"forward", &"back")
	var way := Vector3(stick.x, 0, stick.y).rotated(Vector3.UP, rotation.y)
	if way:
		client.yaw = lerp_angle(client.yaw, atan2(way.x, way.z), 0.3)
	if own.mode in [&"swimming", &"flying"]:
		way.y = Input.get_axis(&"crouch", &"jump")
	client.direction = way
	client.pitch = rotation.x - LEVEL_PITCH_RAD
	client.jump = Input.is_action_pressed(&"jump")
	client.crouch = Input.is_action_pressed(&"crouch")
	client.ability_flags = sprint_flag if Input.is_action_pressed(&"sprint") else 0
	position = own.transform.origin + Vector3.UP * 1.6 + basis.z * distance_m
