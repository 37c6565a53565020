extends SceneTree
## Plays the demo with its own keys. Given a file, it then saves a picture of the crowd there.


func _initialize() -> void:
	Engine.max_fps = 60
	# Drawing without a graphics card is too slow to play.
	RenderingServer.render_loop_enabled = false
	var demo: Node = load("res://demo/main.tscn").instantiate()
	root.add_child(demo)
	var client: ThrongClient = demo.get_node("Client")
	client.disconnected.connect(func(_reason: StringName, _text: String) -> void: quit(1))
	client.jumped.connect(print.bind("Jumped"))
	client.handed_off.connect(print.bind("HandedOff"))
	client.cache_folder = OS.get_environment("XDG_CACHE_HOME").path_join("throng/levels")
	client.level_changed.connect(_describe_level.bind(client).unbind(1))
	await client.joined
	print("Joined")
	await _until(func() -> bool: return client.get_own_pose().mode == &"walking")
	Input.action_press(&"jump")
	await client.landed
	Input.action_release(&"jump")
	demo.get_node("Controls").rotation.y = PI / 2
	Input.action_press(&"forward")
	Input.action_press(&"sprint")
	var top_m_s := 0.0
	while client.get_own_pose().transform.origin.x > -8 or client.get_stats().handoffs == 0:
		top_m_s = maxf(top_m_s, client.get_own_pose().velocity.slide(Vector3.UP).length())
		await process_frame
	Input.action_release(&"forward")
	Input.action_press(&"crouch")
	await _until(func() -> bool: return client.get_own_pose().velocity == Vector3.ZERO)
	await _until(func() -> bool: return not client.get_proxy_poses().is_empty())
	_describe(client, top_m_s)
	Input.action_release(&"crouch")
	for file: String in OS.get_cmdline_user_args():
		await _until(func() -> bool: return client.get_proxy_poses().size() >= 240)
		demo.get_node("Controls").rotation = Vector3(-0.5, -2.3, 0)
		demo.get_node("Controls").distance_m = 15.0
		Input.action_press(&"forward")
		await _until(func() -> bool: return client.get_own_pose().transform.origin.x > 7)
		Input.action_release(&"forward")
		await create_timer(6).timeout
		RenderingServer.force_draw()
		root.get_texture().get_image().save_png(file)
	quit()


func _until(condition: Callable) -> void:
	while not condition.call():
		await process_frame


func _describe_level(client: ThrongClient) -> void:
	print("level is %.0f m wide" % client.get_level().get_bounds().size.x)


func _describe(client: ThrongClient, top_m_s: float) -> void:
	var own := client.get_own_pose()
	var others := client.get_proxy_poses()
	var stats := client.get_stats()
	print("is at x = %.2f" % own.transform.origin.x)
	print("top speed %.1f, crouched %s" % [top_m_s, own.is_crouched])
	print("%d platforms" % client.get_platform_transforms().size())
	for other: ThrongPose in others.slice(0, 3):
		var called := client.get_attribute(other.character, "name")
		print("sees %s at x = %.2f" % [called, other.transform.origin.x])
	var counts := [others.size(), stats.handoffs, stats.corrections]
	print("%d in sight, %d handoffs, %d corrections" % counts)
