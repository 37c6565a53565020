// Shades a far character by its team, as figure.gd does a near one, and paints its visor on.
shader_type spatial;

uniform vec3 even_team : source_color;
uniform vec3 odd_team : source_color;
uniform vec3 no_team : source_color = vec3(0.81, 0.77, 0.68);
uniform vec3 visor : source_color = vec3(0.1, 0.12, 0.16);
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
	vec3 team_colour = team % 2 == 0 ? even_team : odd_team;
	vec3 body = team == 0 ? no_team : team_colour;
	ALBEDO = is_visor ? visor : body;
}
