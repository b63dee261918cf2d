"""The Markdown export, as a renderer reads it."""

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from jupyter_agents.sessions.transcript import markdown

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = (
    "<script> </b> <!-- <? ``` ~~~ ` \\ __init__ * # - + = 1. 2) > | &lt; ![a](b) [a]: x é $ : ("
)
texts = st.lists(st.sampled_from([*PIECES.split(), " ", "    ", "\n", "\n\n", "\r\n"]), max_size=14)
quick = settings(derandomize=True, deadline=None, database=None, max_examples=400)


def tokens(text):
    return [each for token in PARSER.parse(text) for each in token.children or [token]]


@quick
@given(texts.map("".join))
def test_a_prompt_reads_as_it_was_typed(prompt):
    read = tokens(markdown.plain(prompt))
    kinds = {token.type for token in read}
    assert kinds <= {"paragraph_open", "paragraph_close", "text", "hardbreak", "fence"}
    assert " ".join(token.content for token in read).split() == prompt.split()


@quick
@given(texts.map("".join))
def test_a_reply_holds_no_html_and_ends_where_it_ends(reply):
    read = tokens(f"{markdown.contained(reply)}\n\n## Next")
    assert not {token.type for token in read} & {"html_block", "html_inline", "image"}
    assert [token.type for token in read[-3:]] == ["heading_open", "text", "heading_close"]


def test_a_later_reply_cannot_make_a_picture_of_an_earlier_one():
    for reply in ("**A** ![p][a]", "**A** ![a]", "**A** ![a][]", "| **A** |\n|-|\n| ![*p*][a] |"):
        replies = map(markdown.contained, [reply, "[a]: http://x/p.png"])
        page = PARSER.render("\n\n".join(replies))
        assert "<img" not in page and "<strong>A</strong>" in page
    assert markdown.contained("`vec![1]`") == "`vec![1]`"


def test_later_turns_outlive_an_open_fence(server):
    chat = server.client("Ada").start("fake")
    first = "say('**See** `<b>` <i>:\\n``'); say('`py\\nif a <b: pass')  # <script> __init__"
    chat.run(first)
    chat.run("say('Next.')\n# ```")

    page = PARSER.render(chat.client.request("get", f"{chat.path}/export").text)

    assert "# &lt;script&gt; __init__" in page and page.count("<h2>Ada</h2>") == 2
    assert "<p><strong>See</strong> <code>&lt;b&gt;</code> &lt;i&gt;:</p>" in page
    assert '<code class="language-py">if a &lt;b: pass\n</code>' in page
    assert "<p>Next.</p>" in page
