extends SceneTree
## Calls the add-on wrongly, and then joins with the level and the ticket that it is given.


## A script's own callbacks must not keep the node from updating.
class Scripted:
	extends ThrongClient

	func _ready() -> void:
		pass

	func _process(_delta: float) -> void:
		pass


func _initialize() -> void:
	var files := OS.get_cmdline_user_args()
	var level := ThrongLevel.new()
	var client := Scripted.new()
	client.cache_folder = ""
	root.add_child(client)
	_show(level.load("nonsense".to_utf8_buffer()), level)
	_show(client.join(null, PackedByteArray()), client)
	_show(client.join(level, PackedByteArray()), client)
	level.load(FileAccess.get_file_as_bytes(files[0]))
	_show(client.join(level, PackedByteArray()), client)
	_show(client.join_with_ticket(PackedByteArray()), client)
	_show(client.act(PackedByteArray()), client)
	client.join(level, FileAccess.get_file_as_bytes(files[1]))
	client.joined.connect(_end.bind("joined"))
	client.disconnected.connect(_end_with_reason.unbind(1))


func _end_with_reason(reason: StringName) -> void:
	_end("disconnected: " + reason)


func _end(outcome: String) -> void:
	print(outcome)
	quit()


func _show(code: Error, source: Object) -> void:
	print("%s: %s" % [error_string(code), source.error_message])
