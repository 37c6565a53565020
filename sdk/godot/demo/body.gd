extends MeshInstance3D
## One rigid body: a box or a sphere.

const SKIN := preload("body.gdshader")


func _init(shape: StringName) -> void:
	var skin := ShaderMaterial.new()
	skin.shader = SKIN
	if shape == &"sphere":
		mesh = SphereMesh.new()
		skin.set_shader_parameter(&"colour", Color(0.95, 0.25, 0.2))
	else:
		mesh = BoxMesh.new()
		skin.set_shader_parameter(&"colour", Color(0.8, 0.6, 0.3))
	material_override = skin


func show_pose(pose: ThrongPose) -> void:
	# Both meshes are 1 m across.
	transform = pose.transform.scaled_local(pose.body_size)
