// Shades bare triangles, which have no normals or texture coordinates, as a chequered floor with grey walls.
shader_type spatial;
render_mode cull_disabled, specular_disabled;

uniform vec3 colour : source_color;
varying vec3 place;

void vertex() {
	place = VERTEX;
}

void fragment() {
	vec3 facing = normalize(cross(dFdx(VERTEX), dFdy(VERTEX)));
	NORMAL = faceforward(facing, VERTEX, facing);
	float is_floor = step(0.7, abs((INV_VIEW_MATRIX * vec4(NORMAL, 0.0)).y));
	float square = mod(floor(place.x / 2.0) + floor(place.z / 2.0), 2.0);
	ALBEDO = mix(vec3(0.55), colour * (0.94 + 0.06 * square), is_floor);
}
