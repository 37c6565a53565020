extends Node
## Stands in for a game's backend, which keeps the API token to itself and hands out tickets.

signal failed(problem: String)

var _console := OS.get_environment("THRONG_CONSOLE").trim_suffix("/")


func _init() -> void:
	if not _console:
		_console = "http://127.0.0.1:7780"


## For a new character, so that several demos can play together. Empty if it fails.
func fetch_ticket() -> PackedByteArray:
	# A multiple of four starts at the first of the built-in level's spawn points.
	# The lowest ids are left to the example backend.
	var character := 4 * randi_range(1_000, 200_000)
	var wish := {"character_id": character, "attributes": {"name": "Player %d" % character}}
	var answer := await _post("/v1/tickets", JSON.stringify(wish))
	if not answer:
		return answer
	var issued: Dictionary = JSON.parse_string(answer.get_string_from_utf8())
	return Marshalls.base64_to_raw(issued.ticket)


func _post(path: String, json: String) -> PackedByteArray:
	var token := OS.get_environment("THRONG_API_TOKEN")
	var headers := ["Content-Type: application/json", "Authorization: Bearer " + token]
	var cause := "it is not a URL"
	var http := HTTPRequest.new()
	http.timeout = 30
	http.request_completed.connect(http.queue_free.unbind(4))
	add_child(http)
	if http.request(_console + path, headers, HTTPClient.METHOD_POST, json) == OK:
		var outcome: Array = await http.request_completed
		var body: PackedByteArray = outcome[3]
		if outcome[1] == HTTPClient.RESPONSE_OK:
			return body
		cause = body.get_string_from_utf8() if body else "is `throng dev` running?"
	failed.emit("Cannot get %s%s: %s" % [_console, path, cause])
	return PackedByteArray()
