extends SceneTree
## Runs the demo until it has all in sight, and then describes the box around each body and deck.

const Body := preload("res://demo/body.gd")


func _initialize() -> void:
	Engine.max_fps = 60
	var demo: Node = load("res://demo/main.tscn").instantiate()
	root.add_child(demo)
	var client: ThrongClient = demo.get_node("Client")
	client.disconnected.connect(func(_reason: StringName, _text: String) -> void: quit(1))
	while client.get_proxy_poses().size() != 4 or client.get_objects().size() != 2:
		await process_frame
	for node: Node in demo.get_children():
		if node is Body:
			print("%s 0: %s" % [node.mesh.get_class(), node.global_transform * node.get_aabb()])
	var deck: MeshInstance3D = demo.get_node("Scenery").get_child(-1)
	print("deck 0: %s" % (deck.global_transform * deck.get_aabb()))
	quit()
