extends SceneTree
## Joins with the ticket that it is given, and walks until the level has been replaced.


func _initialize() -> void:
	Engine.max_fps = 60
	var client := ThrongClient.new()
	root.add_child(client)
	client.cache_folder = ""
	client.direction = Vector3.LEFT
	client.disconnected.connect(quit.bind(1).unbind(2))
	create_timer(60).timeout.connect(quit.bind(1))
	client.join_with_ticket(FileAccess.get_file_as_bytes(OS.get_cmdline_user_args()[0]))
	for _version: int in 2:
		await client.level_changed
		print("level is %.0f m wide" % client.get_level().get_bounds().size.x)
	await create_timer(1).timeout
	print("ends with %d corrections" % client.get_stats().corrections)
	quit()
