// Shades a far character by its team, as figure.gd does a near one, and paints its visor on.
shader_type spatial;

const vec3 TEAMS[3] = {vec3(0.62, 0.56, 0.42), vec3(0.89, 0.1, 0.09), vec3(0.07, 0.2, 0.79)};
varying flat int team;
varying vec3 place;

void vertex() {
	team = int(INSTANCE_CUSTOM.x);
	place = VERTEX;
	// The mesh is 2 m tall, and centred on its origin.
	VERTEX.y = (VERTEX.y + 1.0) / 2.0;
	float bow = INSTANCE_CUSTOM.y > 0.0 ? abs(sin(PI * INSTANCE_CUSTOM.z)) : 0.0;
	VERTEX.z += bow * (VERTEX.y - 0.5);
}

void fragment() {
	bool is_visor = abs(place.y - 0.55) < 0.1 && place.z > 0.3;
	ALBEDO = is_visor ? vec3(0.01) : TEAMS[team == 0 ? 0 : 2 - team % 2];
}
