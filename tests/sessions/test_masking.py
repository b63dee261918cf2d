from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_agents.sessions.masking import Mask

SECRETS = ["sk-1234567890", "token-abcdef"]
words = st.lists(st.sampled_from([*SECRETS, "sk-1234", "s", " ", "token-", "x"]), max_size=12)


@settings(derandomize=True, deadline=None, database=None)
@given(words, st.integers(1, 15))
def test_a_stream_is_masked_like_the_whole_text_however_it_is_cut(words, size):
    mask, text = Mask(SECRETS), "".join(words)
    shown = held = ""

    for start in range(0, len(text), size):
        piece, held = mask.split(held + text[start : start + size])
        shown += piece

    assert shown + held == mask(text)
    assert not any(secret in shown + held for secret in SECRETS)
