extends Label
## The network overlay.

const HELP := "WASD move   Space jump   C crouch   Shift sprint   Drag to look   Wheel to zoom"
const ORDERS := "With the example backend:   G guard   R ride   Arrows steer the ship   H call it"
const FIGURES := """%d in sight   %s at %.1f m/s
Round trip %.0f ms   Loss %.0f%%   Down %.1f kB/s   Up %.1f kB/s
Corrections %d   Handoffs %d   Resumes %d"""
const SPAN_MS := 1000
const MESSAGE_MS := 5000

var problem := ""
var _message := ""
var _message_ends_at_ms := 0
var _counted_at_ms := 0
var _counted_bytes := Vector2.ZERO
## Down, and up.
var _rates_kb_s := Vector2.ZERO


func show_message(payload: PackedByteArray) -> void:
	_message = payload.get_string_from_utf8()
	_message_ends_at_ms = Time.get_ticks_msec() + MESSAGE_MS


func show_link(client: ThrongClient, in_sight: int) -> void:
	var own := client.get_own_pose()
	if problem or not own:
		text = problem if problem else _describe_fetch(client, "Connecting")
		return
	var stats := client.get_stats()
	var bytes := Vector2(stats.received_bytes, stats.sent_bytes)
	var span_ms := Time.get_ticks_msec() - _counted_at_ms
	if span_ms >= SPAN_MS:
		_rates_kb_s = (bytes - _counted_bytes) / span_ms
		_counted_at_ms += span_ms
		_counted_bytes = bytes
	var state := "Riding" if own.carrier else own.mode.capitalize()
	if stats.is_resuming:
		state = "Resuming"
	var figures := [in_sight, state, own.velocity.length()]
	figures += [stats.round_trip_us / 1000.0, stats.loss * 100, _rates_kb_s.x, _rates_kb_s.y]
	figures += [stats.corrections, stats.handoffs, stats.resumes]
	var message := _message if Time.get_ticks_msec() < _message_ends_at_ms else ""
	text = "\n".join([FIGURES % figures, HELP, ORDERS, _describe_fetch(client, message)])


static func _describe_fetch(client: ThrongClient, otherwise: String) -> String:
	var progress := client.get_level_progress()
	if not progress:
		return otherwise
	return "Fetching the level: %d%%" % (100.0 * progress.received_bytes / progress.total_bytes)
