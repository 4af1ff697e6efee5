"""Fits a proposed edit into its sentence: spacing, capitals, possessives and agreement."""

from __future__ import annotations

from dialcoref.model.english import grammar
from dialcoref.model.english.lexicon import FUNCTION_WORDS, Form, form_of, plain
from dialcoref.model.rewriting.released.cues import Cues
from dialcoref.model.rewriting.released.decoding import Proposal
from dialcoref.model.rewriting.released.script import FIRST_SPAN, Piece
from dialcoref.model.rewriting.released.wording import Wording
from dialcoref.ua_format.chats.messages import place_of
from dialcoref.ua_format.document import Place

_ALWAYS_POSSESSIVE = frozenset({"his", "hers", "its", "their", "theirs"})
_NEVER_POSSESSIVE = frozenset("he him she it they them this that these those there".split())
_PERSONAL = (Form.HE, Form.SHE, Form.IT, Form.THEY)
_STOPS = frozenset(".?!…")


def _joined(text: str, word: str) -> str:
    if word == "'s":
        return grammar.possessive(text, grammar.ends_in_a_plural(text)) if text else word
    return text + " " * bool(text and word and word != ",") + word


def piece_text(cues: Cues, wording: Wording, piece: Piece) -> str:
    if piece.choice < FIRST_SPAN:
        return piece.article
    # After "Mira's" there is no room for an article.
    article = "" if piece.link == "'s" else piece.article
    return wording.phrase(cues.spans[piece.choice - FIRST_SPAN], article, piece.lower_case)


def _text(cues: Cues, wording: Wording, pieces: list[Piece], replaced: list[str]) -> str:
    *copied, closing = pieces
    pronoun = replaced[0] if len(replaced) == 1 else ""
    if copied and pronoun in _ALWAYS_POSSESSIVE:
        closing = Piece(closing.choice, "'s")
    elif copied and closing.link == "'s" and pronoun in _NEVER_POSSESSIVE:
        closing = Piece(closing.choice)
    if copied and (copied[0].link == "'s" or (pronoun and form_of([pronoun]) in _PERSONAL)):
        copied[0] = copied[0]._replace(link="")
    text = ""
    for piece in copied:
        said = piece_text(cues, wording, piece)
        if piece.link == "'s" or not said.startswith(text.removeprefix("the ") + "'"):
            text = _joined(_joined(text, piece.link), said)
        else:  # The wording has found the same owner.
            text = said
    if closing.link == "'s" and text:
        return grammar.possessive(text, plural=True) if pronoun == "their" else _joined(text, "'s")
    return _joined(_joined(text, closing.link), closing.article)


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:] if text.split()[0].islower() else text


def _insertion(cues: Cues, word: int, text: str) -> tuple[Place, str]:
    document, turn = cues.chat.document, cues.excerpt.turn
    words, places = document.words, document.places
    if word == turn.stop and word - 1 > turn.start and words[word - 1][-1] in _STOPS:
        word -= 1
    if word == turn.stop or (word > turn.start and words[word - 1][-1].isalnum()):
        before = places[word - 1]
        at = before.end + before.content.startswith("`", before.end)
        return before._replace(start=at, end=at), " " * (text[0] not in ",'") + text
    place = places[word]
    at = place.start - place.content.endswith("`", 0, place.start)
    if word == cues.chat.sentence_of(word).start and words[word][0].isupper():
        text = _capitalised(text)
        if words[word].lower() in FUNCTION_WORDS and words[word] != "I":
            return place, f"{text} {words[word].lower()}"
    return place._replace(start=at, end=at), text + " "


def _replacement(cues: Cues, start: int, end: int, text: str) -> tuple[Place, str]:
    document, sentence = cues.chat.document, cues.chat.sentence_of(start)
    words, places = document.words, document.places
    following = words[end : min(sentence.end, end + 6)]
    is_pronoun = end - start == 1 and form_of(words[start:end]) != Form.NOMINAL
    is_attached = bool(following) and places[end].start == places[end - 1].end
    verb = grammar.spelled_out(following[0], following[1:]) if is_pronoun and is_attached else None
    if is_pronoun and plain(words[start]) == "they" and not grammar.is_plural(text):
        before = start - 1 - (start > 1 and plain(words[start - 1]) in ("n't", "nt"))
        if before >= sentence.start and (auxiliary := grammar.singular_auxiliary(words[before])):
            negation = words[start - 1] if before < start - 1 else ""
            return place_of(document, (before, end)), f"{auxiliary}{negation} {text}"
        is_question = before >= sentence.start and following and words[sentence.end - 1] == "?"
        if following and not (is_question and not verb):
            verb = grammar.singular_verb(verb or following[0]) or verb
    if verb:
        text, end = f"{text} {verb}", end + 1
    opens = start == sentence.start and words[start][0].isupper()
    return place_of(document, (start, end)), _capitalised(text) if opens else text


def fitted(cues: Cues, wording: Wording, proposal: Proposal) -> tuple[Place, str] | None:
    """The place to change and its new text. None if the proposal has no words."""
    start = cues.excerpt.turn.start + proposal.gap
    end = start + proposal.replaced
    replaced = [plain(word) for word in cues.chat.document.words[start:end]]
    pieces = proposal.pieces
    if (
        len(replaced) == 2
        and replaced[0] in _NEVER_POSSESSIVE
        and grammar.spelled_out(replaced[1], ())
    ):
        # The verb in "she's" is for the rules to spell out.
        end, replaced, pieces = end - 1, replaced[:1], [*pieces[:-1], Piece(pieces[-1].choice)]
    if not (text := _text(cues, wording, pieces, replaced)):
        return None
    return _replacement(cues, start, end, text) if replaced else _insertion(cues, start, text)
