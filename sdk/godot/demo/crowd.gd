extends MultiMeshInstance3D
## Draws all far characters at once, with no node for any of them.

const Figure := preload("figure.gd")
const SKIN := preload("crowd.gdshader")


func _init() -> void:
	var capsule := CapsuleMesh.new()
	capsule.radial_segments = 8
	capsule.rings = 2
	var skin := ShaderMaterial.new()
	skin.shader = SKIN
	skin.set_shader_parameter("even_team", Figure.TEAM_COLOURS[0])
	skin.set_shader_parameter("odd_team", Figure.TEAM_COLOURS[1])
	material_override = skin
	cast_shadow = SHADOW_CASTING_SETTING_OFF
	multimesh = MultiMesh.new()
	multimesh.transform_format = MultiMesh.TRANSFORM_3D
	multimesh.use_custom_data = true
	multimesh.mesh = capsule


func follow(client: ThrongClient) -> void:
	var far := client.get_instances(true)
	multimesh.instance_count = far.characters.size()
	if far.buffer:
		multimesh.buffer = far.buffer
