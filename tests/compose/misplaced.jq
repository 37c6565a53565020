# Reads two load reports of the built-in level (jq --slurp), and lists the bots that did not begin the second run where
# they ended the first.

# The ground that the ferry, the lift and the turntable pass over, widened by a capsule's radius.
def is_in_a_platforms_path:
  . as [$x, $y, $z]
  | (($x + 24 | fabs) < 2.5 and ($z | fabs) < 11.5)
    or (($x - 10 | fabs) < 2.5 and ($z - 8 | fabs) < 2.5)
    or hypot($x; $z + 12) < 5.5;

# Platforms move on while a character is away. If one has taken its place, it starts at a free spot within 4 m.
def allowed_m: if is_in_a_platforms_path then 4 else 0.02 end;

map(.tracks)
| transpose
| map({character: .[0].character, left_at: .[0].last, back_at: .[1].first})
| map(select(([.left_at, .back_at] | transpose | map(.[0] - .[1] | fabs) | max) >= (.left_at | allowed_m)))
