extends Node3D
## One character: a capsule with a visor, and its name. A passenger has a saddle under it.

## For even teams and for odd ones.
const TEAM_COLOURS: Array[Color] = [Color(0.3, 0.48, 0.9), Color(0.95, 0.35, 0.33)]

var _body := MeshInstance3D.new()
var _head := Node3D.new()
var _label := Label3D.new()
var _saddle := MeshInstance3D.new()


func _init(colour: Color) -> void:
	var capsule := CapsuleMesh.new()
	capsule.radial_segments = 12
	capsule.rings = 4
	capsule.material = _paint(colour)
	_body.mesh = capsule
	var glass := BoxMesh.new()
	glass.size = Vector3(0.7, 0.2, 0.4)
	glass.material = _paint(Color(0.1, 0.12, 0.16))
	var visor := MeshInstance3D.new()
	visor.mesh = glass
	visor.position.z = 0.35
	_head.position.y = 0.55
	_head.add_child(visor)
	_body.add_child(_head)
	_label.billboard = BaseMaterial3D.BILLBOARD_ENABLED
	_label.pixel_size = 0.011
	_label.visibility_range_end = 32.0
	var leather := BoxMesh.new()
	leather.size = Vector3(0.9, 0.2, 1.0)
	leather.material = _paint(Color(0.4, 0.2, 0.1))
	_saddle.mesh = leather
	_saddle.visible = false
	add_child(_saddle)
	add_child(_body)
	add_child(_label)


func show_name(text: String) -> void:
	_label.text = text


func show_pose(pose: ThrongPose) -> void:
	transform = pose.transform
	# The mesh is 1 m wide and 2 m tall.
	_body.scale = Vector3(2 * pose.radius, pose.height / 2, 2 * pose.radius)
	_body.position.y = pose.height / 2
	_head.rotation.x = -pose.pitch
	# It has one animation for every number: a bow, once a second.
	_body.rotation.x = 0.4 * absf(sin(PI * pose.animation_time)) if pose.animation else 0.0
	_label.position.y = pose.height + 0.35
	_saddle.visible = pose.carrier != 0


static func colour_of(pose: ThrongPose) -> Color:
	if pose.team:
		return TEAM_COLOURS[pose.team % 2]
	return Color.from_hsv(pose.character % 37 / 37.0, 0.65, 0.95)


static func _paint(colour: Color) -> Material:
	var material := StandardMaterial3D.new()
	material.albedo_color = colour
	return material
