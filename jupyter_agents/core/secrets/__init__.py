"""What counts as a secret: a value with a secret's name, or with a known token's shape."""

HIDDEN = "[hidden]"  # stands where a secret was
