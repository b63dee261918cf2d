# What a program's hooks run, to tell the server how its turn is going: `sh hook.sh PIPE NEWS [JSON]`.
# Without the last argument the JSON comes on standard input. Only ids and paths are passed on,
# never a prompt. It is a shell script because a container may have nothing else to run it with.
export LC_ALL=C
told=${3:-$(cat)}

# Inside a JSON string every quote is escaped, so text that looks like a key cannot match.
field() {
  found=$(printf %s "$told" | grep -oE "[{,] ?\"($1)\": ?\"([^\"\\\\]|\\\\.)*\"" | head -n 1)
  found=${found#*:}
  printf %s "${found:-null}"
}

# What is printed as a prompt is submitted goes to the model with that prompt.
notes=false
if [ "$2" = working ] && [ -s "${1%/*}/notes" ] && cat "${1%/*}/notes"; then
  notes=true
fi

# Opened for reading too, the pipe never holds the agent up.
if [ -p "$1" ]; then
  printf '{"news":"%s","conversation":%s,"path":%s,"told":%s}\n' "$2" \
    "$(field 'session_id|thread-id')" "$(field 'file_path|notebook_path')" $notes 1<>"$1"
fi
exit 0
