extends SceneTree
## Runs the demo until it sees 400, describes character 7, and then asks for fewer.


func _initialize() -> void:
	Engine.max_fps = 60
	var demo: Node = load("res://demo/main.tscn").instantiate()
	root.add_child(demo)
	var client: ThrongClient = demo.get_node("Client")
	client.disconnected.connect(func(_reason: StringName, _text: String) -> void: quit(1))
	var crowd: MultiMesh = demo.get_node("Crowd").multimesh
	while crowd.instance_count + client.get_near_poses().size() != 400:
		await process_frame
	var far := client.get_instances(true)
	var start: int = 16 * far.characters.find(7)
	var it: PackedFloat32Array = far.buffer.slice(start, start + 16)
	var turn := sin(atan2(it[2], it[10]) / 2)
	var figures := [it[3] - 50, it[5], turn, it[12], it[13], int(start >= 0)]
	print("x %.1f height %.2f turn %.2f team %d animation %d far %d" % figures)
	client.max_visible = 300
	while client.get_instances(false).characters.size() != 300:
		await process_frame
	print("%d in sight" % client.get_proxy_poses().size())
	quit()
