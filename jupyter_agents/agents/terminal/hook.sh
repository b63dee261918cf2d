# What a program's hooks run, to tell the server how its turn is going: `sh hook.sh PIPE NEWS [JSON]`.
# Without the last argument the JSON comes on standard input. Only names and paths are passed on,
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

conversation=$(field 'session_id|thread-id')
path=$(field 'file_path|notebook_path')

# Only the program's own log names the model that answered. Claude Code says where its log is, and
# Codex's is named after the thread.
model=null
if [ "$2" = done ]; then
  log=$(field transcript_path | tr -d '"')
  thread=$(printf %s "$conversation" | tr -cd '[:xdigit:]-')
  told=$(grep -hsE '"type":"(assistant|turn_context)"' "${log# }" \
    "${CODEX_HOME:-$HOME/.codex}"/sessions/*/*/*/rollout-*-"$thread".jsonl </dev/null | tail -n 1)
  model=$(field model | sed 's/^ *"<synthetic>"$/null/')
fi

# Opened for reading too, the pipe never holds the agent up.
if [ -p "$1" ]; then
  printf '{"news":"%s","conversation":%s,"path":%s,"model":%s,"told":%s}\n' "$2" \
    "$conversation" "$path" "$model" $notes 1<>"$1"
fi
exit 0
