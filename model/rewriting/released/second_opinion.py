"""Where grammar rules out the editor's answer to a pronoun, the resolver's is taken.

Where the two agree on a thing with an owner, the surer one gives the confidence.
"""

from __future__ import annotations

from dataclasses import replace

from dialcoref.model.english.lexicon import Form, form_of, plain
from dialcoref.model.rewriting.released.cues import Cues
from dialcoref.model.rewriting.released.decoding import Draft, Proposal
from dialcoref.model.rewriting.released.entities import Mention
from dialcoref.model.rewriting.released.script import FIRST_SPAN, INSERT, STOP, Piece

_REPLACE_ONE = INSERT + 1
# "Forget it" is a whole reply, and "Fix it" is about something. The editor confuses the two.
_REPLIES = frozenset(
    """got gotta get forget love loved loving like liked hate hated dig nailed crushed smashed
    killed killing knew doubt believe mean meant appreciate appreciated skip drop leave stop hold
    cool beat shut save watch face bring damn darn dang dammit screw sod blast stuff hang fuck
    made did found missed figured called blew feel see hit chuck scrap scratch quit cut lost
    solved sorted wing sweat rock own""".split()
)
_NOT_VERBS = frozenset("on at with for worth that about over into is was so and".split())


def _linked_pronoun(cues: Cues, word: int) -> Mention | None:
    if form_of([cues.chat.document.words[word]]) in (Form.IT, Form.THEY):
        for mention in cues.entities.starting_at(word):
            if mention.span[1] == word + 1 and mention.entity.referring:
                return mention
    return None


def _named(cues: Cues, pronoun: Mention) -> Proposal | None:
    entities, turn = cues.entities, cues.excerpt.turn
    pieces: list[Piece] = []
    for entity in entities.with_members(pronoun.entity)[bool(pronoun.entity.members) :]:
        name = entities.name(entity, turn.start)
        core = next((c for c, m in cues.mention_at.items() if m.span == name), None)
        if not name or core not in cues.spans:
            return None
        article = "the" * (core[0] > name[0])
        pieces.append(Piece(FIRST_SPAN + cues.spans.index(core), "and" * bool(pieces), article))
    gap, best = pronoun.span[0] - turn.start, (pieces[0].choice, pronoun.confidence)
    return Proposal(gap, _REPLACE_ONE, [*pieces, Piece(STOP)], pronoun.confidence, [best])


def _clashes(cues: Cues, pronoun: Mention, proposal: Proposal) -> bool:
    """Someone called "he" or "she" is not "it", and "they" is all of a pair, joined by "and"."""
    mentions = [cues.mention_at.get(cues.spans[index]) for index in proposal.copied]
    copied = [m.entity for m in mentions if m and m.entity is not pronoun.entity]
    if len(copied) < len(mentions):
        return False
    words = cues.chat.document.words
    if form_of([words[pronoun.span[0]]]) == Form.IT:
        forms = (form_of(words[start:end]) for start, end in copied[-1].spans)
        return len(copied) == 1 and any(form in (Form.HE, Form.SHE) for form in forms)
    is_listed = any(piece.link == "and" for piece in proposal.pieces[1:])
    return not is_listed and all(entity.id in pronoun.entity.members for entity in copied)


def _seconds_owned(cues: Cues, pronoun: Mention, proposal: Proposal) -> bool:
    """The edit is an owner and a thing, and that thing is the resolver's answer too."""
    if len(proposal.copied) != 2 or proposal.pieces[1].link != "'s":
        return False
    thing = cues.spans[proposal.copied[1]]
    return any(start <= thing[0] and thing[1] == end for start, end in pronoun.entity.spans)


def _agreeing(cues: Cues, proposal: Proposal) -> Proposal:
    if proposal.replaced != 1 or not proposal.copied:
        return proposal
    if not (pronoun := _linked_pronoun(cues, cues.excerpt.turn.start + proposal.gap)):
        return proposal
    if _clashes(cues, pronoun, proposal):
        return _named(cues, pronoun) or proposal
    if _seconds_owned(cues, pronoun, proposal):
        return proposal._replace(confidence=max(proposal.confidence, pronoun.confidence))
    return proposal


def _bare_command(cues: Cues) -> Proposal | None:
    words = cues.chat.document.words
    said = [word for word in cues.excerpt.turn if words[word][0].isalpha()]
    if len(said) != 2 or plain(words[said[0]]) in _REPLIES | _NOT_VERBS:
        return None
    pronoun = _linked_pronoun(cues, said[1])
    return _named(cues, pronoun) if pronoun else None


def _opening_owner(cues: Cues) -> Proposal | None:
    """A message that opens with "Their" has no owner of its own to point at."""
    first = cues.chat.words.start
    if cues.excerpt.turn.start != first or plain(cues.chat.document.words[first]) != "their":
        return None
    pronoun = _linked_pronoun(cues, first)
    return _named(cues, pronoun) if pronoun else None


def checked(draft: Draft) -> Draft:
    if draft.proposals:
        return replace(draft, proposals=[_agreeing(draft.cues, p) for p in draft.proposals])
    missed = _bare_command(draft.cues) or _opening_owner(draft.cues)
    return replace(draft, proposals=[missed]) if missed else draft
