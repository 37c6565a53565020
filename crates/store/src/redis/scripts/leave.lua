-- Takes a member off the list.
-- ARGV: its id.
remove_member(ARGV[1])
