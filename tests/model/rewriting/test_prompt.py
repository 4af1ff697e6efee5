import pytest

from dialcoref.model.rewriting.prompt import TURN_SUBWORDS, Prompter
from dialcoref.model.rewriting.spelling import END
from dialcoref.ua_format.chats.messages import Message

FILLER = "Prices vary by season, and reviewers rarely agree on the details. " * 40


def history(speller, *texts, wanted=()):
    messages = [Message(("user", "assistant")[n % 2], None, text) for n, text in enumerate(texts)]
    found = Prompter(speller, 160).history(messages, 0, "user", set(wanted))
    assert len(found.ids) <= 165
    return " ".join(word.atom.text for word in found.words)


@pytest.mark.parametrize(
    "footer",
    [
        "\n\nSources:\n[1] Staff Handbook\n- Leave Policy",
        "\n**References**\n1. Staff Handbook",
        "\nSource: Staff Handbook, page 4",
        "\n[^1]: Staff Handbook",
        "\nhttps://example.com/handbook",
        " This is not legal advice.",
        "\n\n*Disclaimer: ask your manager.*",
        "\nAI-generated answers can be wrong.",
    ],
)
def test_disclaimers_and_sources_are_left_out(speller, footer):
    plain = history(speller, "How much leave?", "You get 25 days.")
    assert history(speller, "How much leave?", f"You get 25 days [1].{footer}") == plain


def test_a_sentence_about_sources_is_no_list_of_them(speller):
    assert "lentils" in history(speller, "Iron?", "It matters.\nSources of iron include lentils.")


def test_a_long_answer_keeps_its_opening_its_items_and_its_offer(speller):
    items = "".join(f"{n}. **{name}**: {FILLER}\n" for n, name in enumerate(["Oak", "Elm"], 1))
    read = history(speller, "Name trees.", f"Two grow here. {FILLER}\n{items}Shall I add shrubs?")
    assert all(w in read for w in ("Name trees", "Two grow", "1 . Oak", "2 . Elm", "add shrubs"))


def test_the_first_turn_and_a_sentence_that_the_turn_echoes_are_read(speller):
    answer = f"{FILLER} The Hanse league grew. {FILLER}"
    texts = "Tell me of Lübeck.", *[FILLER, "Go on."] * 30, answer
    assert "Hanse" not in history(speller, *texts)
    assert all(word in history(speller, *texts, wanted=["league"]) for word in ("Hanse", "Lübeck"))


def test_a_long_turn_is_read_at_its_ends_and_where_it_points_back(speller):
    text = f"Hello there. {FILLER} Does she know? {FILLER} Please reply."
    turn = Prompter(speller, 160).turn(0, Message("user", None, text))
    read = " ".join(word.atom.text for word in turn.words)
    assert all(words in read for words in ("Hello there", "Does she know", "Please reply"))
    assert len(turn.ids) <= TURN_SUBWORDS + 8 and not turn.passed_over


@pytest.mark.parametrize("text", ["a" * 10**6, "a-" * 10**5, "a. " * 10**5, "</s> <pad>"])
def test_no_text_overfills_or_ends_a_prompt(speller, text):
    turn = Prompter(speller, 160).turn(0, Message("user", text, text))
    assert len(turn.ids) <= TURN_SUBWORDS + 13 and turn.ids.count(END) == 1
    history(speller, text, text)


@pytest.mark.parametrize("text", ["She is here. " * 100, f"{FILLER * 4} She is here. {FILLER}"])
def test_a_pronoun_that_is_not_read_is_told_of(speller, text):
    turn = Prompter(speller, 160).turn(0, Message("user", None, text))
    assert {text[place.start : place.end] for place in turn.passed_over} == {"She"}
