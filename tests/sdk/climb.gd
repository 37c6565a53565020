extends SceneTree
## Climbs the level's ladder, looking up, until another climber is a second into an animation.


func _initialize() -> void:
	Engine.max_fps = 60
	var files := OS.get_cmdline_user_args()
	var level := ThrongLevel.new()
	level.load(FileAccess.get_file_as_bytes(files[0]))
	var ladders := level.get_ladders()
	print("%d ladder, %.0f m high" % [ladders.size(), ladders[0].box.end.y])
	var client := ThrongClient.new()
	root.add_child(client)
	client.turned.connect(func(yaw: float) -> void: print("turned to %.2f" % yaw))
	client.disconnected.connect(func(_reason: StringName, _text: String) -> void: quit(1))
	client.direction = Vector3.BACK.rotated(Vector3.UP, ladders[0].yaw)
	client.pitch = 0.5
	client.join(level, FileAccess.get_file_as_bytes(files[1]))
	await client.joined
	while client.get_own_pose().transform.origin.y < 2 or not _has_seen_an_animation(client):
		await process_frame
	var climbing := int(client.get_own_pose().mode == &"climbing")
	var facts := [climbing, client.get_granted_abilities(), client.get_stats().corrections]
	print("climbing %d, granted %d, corrections %d" % facts)
	quit()


func _has_seen_an_animation(client: ThrongClient) -> bool:
	for other: ThrongPose in client.get_proxy_poses():
		if other.animation_time > 1:
			print("sees animation %d, pitch %.1f" % [other.animation, other.pitch])
			return true
	return false
