extends Node3D
## Draws the level around the player, its water, ladders and platforms, and the game's objects.

const SURFACE := preload("surface.gdshader")
const REACH := Vector3(220, 2000, 220)
const REBUILD_AFTER_M := 30.0

var _level: ThrongLevel
var _centre := Vector3.INF
var _ground: MeshInstance3D
var _platforms: Array[MeshInstance3D] = []
var _objects: Array[MeshInstance3D] = []
var _decks: Array[Mesh] = []
var _box := BoxMesh.new()


func show_level(level: ThrongLevel) -> void:
	for child: Node in get_children():
		child.queue_free()
	_level = level
	_centre = Vector3.INF
	_platforms.clear()
	_objects.clear()
	_decks.clear()
	for deck: int in level.get_deck_names().size():
		_decks.append(_mesh(level.get_deck_triangles(deck)))
	_ground = _add(null, _surface(Color(0.33, 0.5, 0.27)))
	# Without normals it would shade itself in stripes.
	_ground.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
	for platform: int in level.get_platform_count():
		var deck := _mesh(level.get_platform_triangles(platform))
		_platforms.append(_add(deck, _surface(Color(0.9, 0.6, 0.2))))
	var blue := StandardMaterial3D.new()
	blue.albedo_color = Color(0.15, 0.4, 0.75, 0.75)
	blue.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	for box: AABB in level.get_water():
		_add_box(box, blue)
	var yellow := blue.duplicate() as StandardMaterial3D
	yellow.albedo_color = Color(0.9, 0.8, 0.3, 0.5)
	for ladder: Dictionary in level.get_ladders():
		_add_box(ladder.box, yellow)


func follow(client: ThrongClient, feet: Vector3) -> void:
	if feet.distance_to(_centre) > REBUILD_AFTER_M:
		_centre = feet
		_ground.mesh = _mesh(_level.get_triangles(AABB(feet - REACH, 2 * REACH)))
	var transforms := client.get_platform_transforms()
	for platform: int in mini(transforms.size(), _platforms.size()):
		_platforms[platform].transform = transforms[platform]
	var objects := client.get_objects()
	while _objects.size() < objects.size():
		_objects.append(_add(null, _surface(Color(0.6, 0.35, 0.2))))
	for index: int in _objects.size():
		_objects[index].visible = index < objects.size() and not objects[index].is_open
		if _objects[index].visible:
			_show_object(_objects[index], objects[index])


func _show_object(instance: MeshInstance3D, object: Dictionary) -> void:
	var has_deck: bool = object.deck >= 0
	var mesh: Mesh = _decks[object.deck] if has_deck else _box
	if instance.mesh != mesh:
		instance.mesh = mesh
		# A deck has no normals either.
		instance.cast_shadow = (
			GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
			if has_deck
			else GeometryInstance3D.SHADOW_CASTING_SETTING_ON
		)
	instance.transform = object.transform.scaled_local(Vector3.ONE if has_deck else object.size)


func _add(mesh: Mesh, material: Material) -> MeshInstance3D:
	var instance := MeshInstance3D.new()
	instance.mesh = mesh
	instance.material_override = material
	add_child(instance)
	return instance


func _add_box(box: AABB, material: Material) -> void:
	var instance := _add(BoxMesh.new(), material)
	instance.transform = Transform3D(Basis.from_scale(box.size), box.get_center())


static func _surface(colour: Color) -> Material:
	var material := ShaderMaterial.new()
	material.shader = SURFACE
	material.set_shader_parameter(&"colour", colour)
	return material


static func _mesh(corners: PackedVector3Array) -> ArrayMesh:
	var arrays := []
	arrays.resize(Mesh.ARRAY_MAX)
	arrays[Mesh.ARRAY_VERTEX] = corners
	var mesh := ArrayMesh.new()
	if corners:
		mesh.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, arrays)
	return mesh
