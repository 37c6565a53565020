extends SceneTree
## Waits until it is a passenger, and then describes the bodies, passengers and decks in sight.


func _initialize() -> void:
	Engine.max_fps = 60
	var files := OS.get_cmdline_user_args()
	var level := ThrongLevel.new()
	level.load(FileAccess.get_file_as_bytes(files[0]))
	var client := ThrongClient.new()
	root.add_child(client)
	client.disconnected.connect(func(_reason: StringName, _text: String) -> void: quit(1))
	client.join(level, FileAccess.get_file_as_bytes(files[1]))
	await client.joined
	printerr("joined")
	while not _is_ready(client):
		await process_frame
	_describe_pose(client.get_own_pose())
	for other: ThrongPose in client.get_proxy_poses():
		_describe_pose(other)
	for object: Dictionary in client.get_objects():
		_describe_object(level, object)
	assert(level.get_deck_triangles(-1).is_empty() and level.get_deck_triangles(2).is_empty())
	print("done")
	quit()


func _is_ready(client: ThrongClient) -> bool:
	var own := client.get_own_pose()
	var sees_all := client.get_proxy_poses().size() == 4 and client.get_objects().size() == 2
	return own.carrier != 0 and own.transform.origin.y >= 2.99 and sees_all


func _describe_pose(pose: ThrongPose) -> void:
	var origin := pose.transform.origin
	if pose.is_body:
		var turn := pose.transform.basis.get_rotation_quaternion()
		var facts := [pose.body_shape, pose.character, origin, pose.body_size, turn]
		print("%s %d: centre %s size %s orientation %s" % facts)
	else:
		print("character %d: carrier %d feet %s" % [pose.character, pose.carrier, origin])


func _describe_object(level: ThrongLevel, object: Dictionary) -> void:
	if object.deck == -1:
		print("object %d:" % object.id)
		return
	var names := level.get_deck_names()
	var corners := level.get_deck_triangles(object.deck)
	var sum := Vector3.ZERO
	for corner: Vector3 in corners:
		sum += corner
	var facts := [names[object.deck], object.id, object.deck, names.size(), corners.size(), sum]
	print("%s %d: deck %d of %d corners %d sum %s" % facts)
