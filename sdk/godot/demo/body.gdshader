// Shades a body's eighths in two tones, so that a ball is seen to roll.
shader_type spatial;

uniform vec3 colour : source_color;
varying vec3 place;

void vertex() {
	place = VERTEX;
}

void fragment() {
	ALBEDO = colour * mix(0.6, 1.0, step(0.0, place.x * place.y * place.z));
}
