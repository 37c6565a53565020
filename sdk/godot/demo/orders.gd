extends Node
## Turns keys into the actions that examples/backend answers.

const ACTIONS: Dictionary[Key, String] = {
	KEY_G: "guard",
	KEY_R: "ride",
	KEY_UP: "helm ahead",
	KEY_LEFT: "helm port",
	KEY_RIGHT: "helm starboard",
	KEY_DOWN: "helm stop",
	KEY_H: "ship",
}

@onready var _client: ThrongClient = $"../Client"


func _unhandled_key_input(event: InputEvent) -> void:
	var key := event as InputEventKey
	if key and key.pressed and not key.echo and key.physical_keycode in ACTIONS:
		_client.act(ACTIONS[key.physical_keycode].to_utf8_buffer())
